"""The side of the harness that runs inside a subject's program.

A program puts a spy on its framework's real compiler, below every cache, that calls `compiling`.
It then hands its compiled function to `run`. The harness steers both through PROBE_* variables.
"""

import fcntl
import json
import logging
import os
import pkgutil
import signal
import sys
import time
import timeit
import traceback

DEVICE = os.environ.get("PROBE_DEVICE", "cpu")
FAILURE = "the compile failed on purpose"

# A variable that a spy read during a compile would be a condition of its result.
_LOG = os.environ.get("PROBE_LOG", "/dev/stdout")
_MODE = os.environ.get("PROBE_MODE", "")


class _Warnings(logging.Handler):
    """Prints what Hotstart logs with the prefix by which the harness knows it."""

    def emit(self, record):
        print("hotstart: " + record.getMessage().removeprefix("hotstart: "), file=sys.stderr)


logging.getLogger("hotstart").addHandler(_Warnings(logging.WARNING))


def record(event, **details):
    """Appends to the run's log. Any thread or child process may call it."""
    line = json.dumps({"event": event, "pid": os.getpid(), **details}) + "\n"
    with open(_LOG, "a") as log:
        log.write(line)


def compiling(label, *, interruptible=True):
    """Counts one real compile. `label` is the same in every run: no path, no address.

    In an interruptible compile the harness may raise or hang. Pass False for one whose failure the
    framework takes as an answer, such as a probe of the toolchain.
    """
    record("compile", label=label)
    if interruptible and _MODE == "raise":
        raise RuntimeError(FAILURE)
    if interruptible and _MODE == "hang":
        _stay("hanging")


def run(call, expected, *, plain=lambda result: result.tolist(), later_call=None):
    """Times the first `call()`, which compiles, and reports its result beside `expected()`.

    `expected` is the uncompiled function. `plain` turns the result of either into numbers, strings
    or nested lists of them. `later_call` is one call of a compiled function, if `call` is more.
    """
    if hook := os.environ.get("PROBE_CHANGE_HOOK"):
        _install_after_changing(hook)
    if os.environ.get("PROBE_BLIND_KEYS"):
        _blind_keys()
    if gate := os.environ.get("PROBE_GATE"):
        record("ready")
        with open(gate) as file:
            fcntl.flock(file, fcntl.LOCK_SH)

    started = time.perf_counter()
    try:
        result = call()
    except Exception:
        if _MODE == "raise":
            _stay("raised", error=traceback.format_exc())
        raise
    report = {"first_call": time.perf_counter() - started}
    if _MODE == "time":
        report |= _measure_later(later_call or call)
    record("result", actual=plain(result), expected=plain(expected()), **report)


def _blind_keys():
    """Stands for keys that lack all their inputs: only a key's name and its turn tell it apart."""
    import hotstart

    turns = {}

    def blinded(method):
        def call(cache, key, *arguments, **options):
            seen = turns.setdefault(key.name, {})
            blind = hotstart.Key(key.name, turn=seen.setdefault(key.digest, len(seen)))
            return method(cache, blind, *arguments, **options)

        return call

    for name in ("claim", "get", "put"):
        setattr(hotstart.Cache, name, blinded(getattr(hotstart.Cache, name)))


def _measure_later(call):
    """A later call's time, and the number of functions that it calls, which noise cannot blur."""
    seconds = min(timeit.repeat(call, number=10, repeat=50)) / 10
    events = []
    sys.setprofile(lambda _frame, event, _argument: events.append(event))
    call()
    sys.setprofile(None)
    return {"later_call": seconds, "later_functions": sum("call" in event for event in events)}


def _stay(event, **details):
    """Keeps the process, and all that it holds, until the harness kills it."""
    record(event, **details)
    while True:
        signal.pause()


def _install_after_changing(hook):
    """Stands in for a new release: the hook still works, but its signature is another."""
    import hotstart

    owner_name, _, name = hook.replace(":", ".").rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    original = getattr(owner, name)

    def changed(*arguments, **keywords):
        return original(*arguments, **keywords)

    is_bound = isinstance(vars(owner).get(name), classmethod | staticmethod)
    setattr(owner, name, staticmethod(changed) if is_bound else changed)
    hotstart.install()
