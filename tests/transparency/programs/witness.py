"""The side of the suite that runs inside a part: `witness.py SPY PROGRAM` or `SPY pytest ARG...`.

It writes one event for each test's outcome, result and real compile.
"""

import functools
import importlib
import json
import logging
import os
import runpy
import sys
import zlib

DEVICE = os.environ["PROBE_DEVICE"]
_ONE_IN = int(os.environ["PROBE_ONE_IN"])

# Tests replace `open`, clear the environment and close descriptors, so nothing is looked up later.
_LOG = os.environ["PROBE_LOG"]
_open, _write, _close = os.open, os.write, os.close


class _Now:
    test = ""
    said = ()


def _record(event, **details):
    descriptor = _open(_LOG, os.O_WRONLY | os.O_APPEND)
    _write(descriptor, (json.dumps({"event": event, **details}) + "\n").encode())
    _close(descriptor)


def compiled(label, reason=""):
    """Counts one real compile. `reason`, if any, is from docs/contributing/transparency.md."""
    _record("compile", test=_Now.test, label=label, reason=reason)


def result(name, value):
    """Reports an array, or what JSON can hold. It must be the same in all three runs."""
    _record("value", name=name, value=json.dumps(value, default=lambda array: array.tolist()))


def said():
    """What Hotstart has logged, at the level `info` or above, since the last call."""
    messages, _Now.said = _Now.said, ()
    return messages


def spy_on(original):
    """Decorates a function that is to replace `original`, and to look alike to every key."""

    def decorate(watch):
        watcher = _Watcher(watch)
        return functools.wraps(original)(lambda *args, **kwargs: watcher(*args, **kwargs))

    return decorate


class _Watcher:
    def __init__(self, watch):
        self._watch = watch

    def __call__(self, *args, **kwargs):
        return self._watch(*args, **kwargs)

    def __hotstart_key__(self):
        return "a watcher"


class _Messages(logging.Handler):
    def emit(self, record):
        _Now.said += (record.getMessage(),)
        if record.levelno >= logging.WARNING:
            _record("warning", test=_Now.test, text=record.getMessage())


class _Outcomes:
    """A plugin of pytest."""

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if zlib.crc32(item.name.encode()) % _ONE_IN == 0]

    def pytest_runtest_logstart(self, nodeid):
        _Now.test, _Now.said = nodeid, ()

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            text = report.longreprtext[-3000:] if report.failed else ""
            _record("test", test=report.nodeid, outcome=report.outcome, text=text)


def main(spy, program, *arguments):
    logger = logging.getLogger("hotstart")
    logger.addHandler(_Messages())
    logger.setLevel(logging.INFO)
    logger.propagate = False  # Tests count what the root logger gets.
    sys.argv = [program]
    importlib.import_module(spy)
    if program == "pytest":
        import pytest

        options = ["-q", "--tb=short", "-c", os.devnull, "--continue-on-collection-errors"]
        pytest.main([*options, "-p", "no:cacheprovider", *arguments], plugins=[_Outcomes()])
    else:
        runpy.run_path(os.path.join(os.path.dirname(__file__), program), run_name="__main__")


if __name__ == "__main__":
    importlib.import_module("witness").main(*sys.argv[1:])
