"""A decorated function among threads, signals, forks and the interpreter's exit."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future

import pytest

from hotstart import CycleError, jit_cache

PATIENCE = 60


def start(function, *args):
    future = Future()

    def run():
        try:
            future.set_result(function(*args))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Gate:
    """Holds the first compile until it is opened."""

    def __init__(self):
        self.entered = threading.Event()
        self.opened = threading.Event()

    def first(self):
        if self.entered.is_set():
            return False
        self.entered.set()
        assert self.opened.wait(PATIENCE)
        return True

    def hold(self, function, *args):
        future = start(function, *args)
        assert self.entered.wait(PATIENCE)
        return future


class Key:
    """All are equal. One that is compared has found the compile that it will wait for."""

    def __init__(self):
        self.compared = threading.Event()

    def __hash__(self):
        return 0

    def __eq__(self, other):
        other.compared.set()
        return True


@pytest.fixture(autouse=True)
def _switch_threads_only_when_one_blocks():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE)
    yield
    sys.setswitchinterval(interval)


def waiter(build):
    """A call that is waiting by the time that this returns, or else the GIL would not be ours."""
    key = Key()
    future = start(build, key)
    assert key.compared.wait(PATIENCE)
    assert not future.done()
    return future


@pytest.mark.parametrize("maxsize", [8, 0])
def test_callers_of_one_key_share_one_compile_and_count_as_hits(maxsize):
    gate = Gate()
    build = jit_cache(lambda key: [gate.first()], maxsize=maxsize)
    first = gate.hold(build, Key())
    waiters = [waiter(build) for _ in range(4)]
    assert build.cache_info() == (0, 1, 0)
    gate.opened.set()
    assert all(each.result(PATIENCE) is first.result(PATIENCE) for each in waiters)
    assert build.cache_info() == (4, 1, min(maxsize, 1))


def test_different_keys_compile_at_the_same_time():
    meeting = threading.Barrier(3)
    build = jit_cache(lambda key: meeting.wait(PATIENCE))
    calls = [start(build, key) for key in range(3)]
    assert sorted(call.result(PATIENCE) for call in calls) == [0, 1, 2]


def test_after_a_failure_one_waiter_compiles():
    gate = Gate()
    build = jit_cache(lambda key: 1 / 0 if gate.first() else object())
    first = gate.hold(build, Key())
    waiters = [waiter(build) for _ in range(3)]
    gate.opened.set()
    assert isinstance(first.exception(PATIENCE), ZeroDivisionError)
    assert len({each.result(PATIENCE) for each in waiters}) == 1
    assert build.cache_info() == (2, 2, 1)


def test_clearing_during_a_compile_frees_the_key():
    gate = Gate()
    build = jit_cache(lambda key: "old" if gate.first() else "new")
    old = gate.hold(build, 1)
    build.cache_clear()
    assert build(1) == "new"
    gate.opened.set()
    assert old.result(PATIENCE) == "old"
    assert build(1) == "new"
    assert build.cache_info() == (1, 1, 1)


def test_clearing_sends_those_who_wait_on_to_a_new_compile():
    gate = Gate()
    build = jit_cache(lambda key: "old" if gate.first() else "new")
    old = gate.hold(build, Key())
    waiting = waiter(build)
    build.cache_clear()
    assert waiting.result(PATIENCE) == "new"
    gate.opened.set()
    assert old.result(PATIENCE) == "old"


def test_keys_whose_eq_releases_the_gil_still_compile_once():
    meeting = threading.Barrier(2)

    class Slow(str):
        __hash__ = "".__hash__

        def __eq__(self, other):
            if str(self) == "decoy":
                meeting.wait(PATIENCE)
            return str(self) == str(other)

    build = jit_cache(lambda key: object())
    build(Slow("decoy"))
    one, other = start(build, Slow("key")), start(build, Slow("key"))
    assert one.result(PATIENCE) is other.result(PATIENCE)
    assert build.cache_info() == (1, 2, 2)


def test_recursion_on_one_key_raises_and_on_others_works():
    @jit_cache
    def build(depth):
        return 0 if depth == 0 else build(depth - 1 if depth > 0 else depth) + 1

    assert build(20) == 20
    with pytest.raises(CycleError, match=r"needs its own result: .*build -> .*build"):
        build(-1)
    assert build.cache_info().currsize == 21


def test_a_cycle_through_two_threads_raises_in_both():
    meeting = threading.Barrier(2)
    met = set()

    @jit_cache
    def build(key):
        if key not in met:
            met.add(key)
            meeting.wait(PATIENCE)
        return build(1 - key)

    calls = [start(build, key) for key in range(2)]
    assert [type(call.exception(PATIENCE)) for call in calls] == [CycleError, CycleError]


def test_waiting_yields_to_ctrl_c():
    gate = Gate()
    build = jit_cache(lambda key: gate.first())
    first = gate.hold(build, Key())
    key = Key()
    start(lambda: key.compared.wait(PATIENCE) and os.kill(os.getpid(), signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            build(key)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not first.done()
    gate.opened.set()
    assert first.result(PATIENCE) is True
    assert build.cache_info() == (0, 1, 1)


def run_script(script):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_a_forked_child_keeps_results_and_waits_for_no_compile_of_its_parent():
    assert run_script("""
import os, threading, hotstart
parent, entered, opened = os.getpid(), threading.Event(), threading.Event()

@hotstart.jit_cache
def build(key):
    if key == "slow" and os.getpid() == parent:
        entered.set()
        opened.wait()
    return "parent" if os.getpid() == parent else "child"

build("done")
threading.Thread(target=build, args=["slow"]).start()
entered.wait()
if os.fork() == 0:
    print(build("done"), build("slow"), build("slow"), *build.cache_info(), flush=True)
    os._exit(0)
os.wait()
opened.set()
print(build("slow"))
""") == ["parent child child 2 3 2", "parent"]


def test_a_compile_that_forks_finishes_in_both_processes():
    assert run_script("""
import os, hotstart
build = hotstart.jit_cache(lambda: os.fork())
if build():
    os.wait()
print(build() == 0, *build.cache_info())
""") == ["True 1 1 1", "False 1 1 1"]


def test_daemon_threads_may_be_compiling_comparing_and_waiting_at_exit():
    assert run_script("""
import os, sys, threading, time, hotstart

def for_ever(*_):
    entered.release()
    while True:
        time.sleep(0.001)

class Stuck:
    __hash__, __eq__ = lambda self: 0, for_ever

class SlowExit:
    def __del__(self, sleep=time.sleep, write=os.write):
        sleep(0.2)  # Long enough for each thread to ask for the GIL again.
        write(1, b"ended")

entered = threading.Semaphore(0)
build, quick = hotstart.jit_cache(for_ever), hotstart.jit_cache(id)
quick(Stuck())
for function, key in [(build, 1), (build, 1), (quick, Stuck())]:
    threading.Thread(target=function, args=[key], daemon=True).start()
entered.acquire(), entered.acquire()
sys.slow_exit = SlowExit()
""") == ["ended"]
