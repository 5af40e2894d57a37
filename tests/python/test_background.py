"""Cache.get_or_start."""

import asyncio
import concurrent.futures
import contextvars
import threading

import pytest

from hotstart import CycleError, Key

KEY = Key("kernel")
FILES = {"a": b"made"}
PATIENCE = 60


@pytest.fixture
def held():
    """A compile that ends when it is told to."""

    def compile():
        assert compile.go.wait(PATIENCE)
        return FILES

    compile.go = threading.Event()
    yield compile
    compile.go.set()


def test_callers_share_one_future_and_none_can_cancel_it(cache, held):
    future = cache.get_or_start(KEY, held)
    assert isinstance(future, concurrent.futures.Future)
    assert cache.get_or_start(KEY, pytest.fail) is future
    assert not future.cancel()
    assert cache.get_or_start(Key("other"), dict).result(PATIENCE) == {}
    assert not future.done()
    held.go.set()
    assert future.result(PATIENCE) == FILES
    assert (cache.stats().misses, cache.stats().compiles) == (2, 2)


def test_a_hit_is_done_at_once(cache):
    cache.put(KEY, FILES)
    assert cache.get_or_start(KEY, pytest.fail).result(timeout=0) == FILES
    assert (cache.stats().hits, cache.stats().misses) == (1, 0)


@pytest.mark.parametrize("error", [OSError("mine"), SystemExit(3)])
def test_a_failure_reaches_the_future_and_the_next_call_tries_again(cache, error):
    def compile():
        raise error

    assert cache.get_or_start(KEY, compile).exception(PATIENCE) is error
    assert cache.get_or_start(KEY, lambda scratch: FILES).result(PATIENCE) == FILES


def test_asyncio_awaits_it_and_one_timeout_leaves_the_others_waiting(cache, held):
    async def main():
        future = cache.get_or_start(KEY, held)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(future, 0.01)
        asyncio.get_running_loop().call_soon(held.go.set)
        return [*await asyncio.gather(future, cache.get_or_start(KEY, held)), await future]

    assert asyncio.run(main()) == [FILES] * 3


def test_the_compile_sees_the_callers_context(cache):
    target = contextvars.ContextVar("target")
    target.set(b"made")
    assert cache.get_or_start(KEY, lambda: {"a": target.get()}).result(PATIENCE) == FILES


def test_a_compile_that_asks_for_its_own_future_fails(cache):
    future = cache.get_or_start(KEY, lambda: cache.get_or_start(KEY, dict).result(PATIENCE))
    assert isinstance(future.exception(), CycleError)


def test_without_a_thread_the_caller_compiles(cache, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert cache.get_or_start(KEY, lambda: FILES).result(timeout=0) == FILES


def test_exit_lets_a_running_compile_publish(cache, run_python):
    run_python("""
        import atexit, threading, hotstart
        exiting = threading.Event()
        hotstart.Cache().get_or_start(
            hotstart.Key("kernel"), lambda: exiting.wait() and {"a": b"made"})
        atexit.register(exiting.set)
    """)
    assert cache.get(KEY) == FILES


def test_exit_does_not_wait_for_the_compile_of_another_process(cache, run_python):
    with cache.claim(KEY):
        run_python("import hotstart; hotstart.Cache().get_or_start(hotstart.Key('kernel'), dict)")
    assert cache.get(KEY) is None


def test_an_exit_hook_can_start_a_compile(run_python):
    output = run_python("""
        import atexit, hotstart
        cache = hotstart.Cache()
        atexit.register(lambda: print(cache.get_or_start(hotstart.Key("late"), dict).result()))
        cache.get_or_start(hotstart.Key("early"), dict).result()
    """)
    assert output == "<hotstart.Entry []>\n"


def test_the_child_of_a_fork_waits_for_no_thread_of_the_parent(run_python):
    code = """
        import os, sys, threading, hotstart
        cache, key = hotstart.Cache(), hotstart.Key("kernel")
        started, forked = threading.Event(), threading.Event()

        def compile():
            started.set()
            forked.wait()
            return {"by": b"parent"}

        future = cache.get_or_start(key, compile)
        started.wait()
        if os.fork() == 0:
            print(future.exception())
            print(cache.get_or_start(key, dict).result().text("by"))
            sys.exit()
        forked.set()
        assert os.wait()[1] == 0
        print(future.result().text("by"))
    """
    assert run_python(code, "-Wignore::DeprecationWarning").splitlines() == [
        "this compile was started before a fork: call get_or_start again",
        "parent",
        "parent",
    ]
