"""Compiles on threads of their own.

At exit the interpreter waits for the compiles that are running, since a compiler cut off in native
code can crash it. It does not wait for another process's compile: such a wait is given up.
"""

from __future__ import annotations

import atexit
import contextvars
import os
import threading
from collections.abc import Hashable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple

from hotstart import _native
from hotstart._claim import Claim, entry_or_compile
from hotstart._native import CycleError, Entry, Error, Key

if TYPE_CHECKING:
    from collections.abc import Generator

    from hotstart._claim import Compile


class EntryFuture(Future[Entry]):
    """A future that asyncio can await. Callers share it, so none of them can cancel it."""

    def __init__(self) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()

    def __await__(self) -> Generator[Any, None, Entry]:
        import asyncio

        return asyncio.wrap_future(self).__await__()


class _Job(NamedTuple):
    future: EntryFuture
    thread: threading.Thread


_lock = threading.Lock()
_jobs: dict[object, _Job] = {}
_exiting = False


def start(
    cache: _native.Cache, key: Key, compile: Compile, max_wait: int | None, call: _native.Call
) -> EntryFuture:
    """The future of the key's entry: a finished one, the one in flight, or that of a new thread."""
    future = EntryFuture()
    audit = max_wait != 0 and cache.chooses_audit()
    if not audit and (entry := cache.peek(key, call)):
        future.set_result(entry)
        return future
    roots, values, check, _ = call
    identity = (cache, key, roots, values, check if isinstance(check, Hashable) else id(check))

    def run() -> None:
        try:
            claim = Claim(cache.claim(key, max_wait, call, _give_up_at_exit, audit))
            result = entry_or_compile(claim, compile)
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)
        finally:
            with _lock:
                if _jobs.get(identity) is job:
                    del _jobs[identity]

    thread = threading.Thread(
        target=contextvars.copy_context().run, args=[run], name="hotstart-compile", daemon=True
    )
    job = _Job(future, thread)
    with _lock:
        earlier = _jobs.get(identity)
        if earlier and not earlier.future.done():
            if earlier.thread is threading.current_thread():
                raise CycleError(f"the compile of {key!r} asked for its own result")
            return earlier.future
        if not _exiting and _try_to_start(thread):
            _jobs[identity] = job
            return future
    run()
    return future


def _try_to_start(thread: threading.Thread) -> bool:
    try:
        thread.start()
    except RuntimeError:  # The system has no thread to give, or the interpreter is shutting down.
        return False
    return True


def _give_up_at_exit() -> None:
    if _exiting and threading.current_thread().daemon:
        raise Error("the interpreter exited during the wait for another's compile")


def _finish_at_exit() -> None:
    global _exiting
    with _lock:
        _exiting = True
        jobs = list(_jobs.values())
    for job in jobs:
        job.thread.join()


def _forget_the_parents_jobs() -> None:
    global _lock
    _lock = threading.Lock()
    for job in _jobs.values():
        # Asking `done()` would take the future's lock, which a thread of the parent may have held.
        if job.thread is not threading.current_thread() and job.future._state == "RUNNING":
            EntryFuture.__init__(job.future)  # A new lock, and none of the parent's callbacks.
            job.future.set_exception(
                Error("this compile was started before a fork: call get_or_start again")
            )
    _jobs.clear()


atexit.register(_finish_at_exit)
os.register_at_fork(after_in_child=_forget_the_parents_jobs)
