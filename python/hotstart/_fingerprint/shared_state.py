"""The standard library's objects that threads and processes share, or that watch other objects."""

from collections.abc import Callable
from typing import Any

# They carry out a job's logistics, and hold nothing that a result could be made of.
INERT = frozenset(
    {"_thread.RLock", "_thread.lock", "threading._RLock", "threading.Thread"}
    | {
        f"{package}.{name}"
        for package in ("asyncio", "multiprocessing", "threading")
        for name in ("Barrier", "Condition", "Lock", "RLock", "Semaphore")
    }
    | {"multiprocessing.BaseContext", "multiprocessing.BaseProcess", "multiprocessing.Pool"}
    | {"asyncio.AbstractEventLoop", "concurrent.Executor", "logging.Handler"}
    | {"_io._IOBase", "_socket.socket", "os._Environ", "hotstart.Cache", "hotstart.LRUCache"}
    | {"tempfile.TemporaryDirectory", "tempfile._TemporaryFileWrapper"}
)


class NoStateError(Exception):
    """The object's state is hidden, or is an address."""


def _outcome(future: Any) -> object:
    if not future.done() or future.cancelled() or future.exception() is not None:
        raise NoStateError
    return future.result()


def _elsewhere(_: object) -> object:
    raise NoStateError


CONTENTS: dict[str, Callable[[Any], object]] = {
    "_asyncio.Future": _outcome,
    "_queue.SimpleQueue": _elsewhere,
    "_weakrefset.WeakSet": frozenset,
    "asyncio.Event": lambda event: event.is_set(),
    "asyncio.Queue": lambda queue: tuple(queue._queue),
    "concurrent.Future": _outcome,
    "itertools.count": repr,
    "logging.Logger": lambda logger: (logger.getEffectiveLevel(), logger.manager.disable),
    "multiprocessing.ApplyResult": _elsewhere,
    "multiprocessing.BaseManager": _elsewhere,
    "multiprocessing.BaseProxy": _elsewhere,
    "multiprocessing.Event": lambda event: event.is_set(),
    "multiprocessing.IMapIterator": _elsewhere,
    "multiprocessing.Queue": _elsewhere,
    "multiprocessing.ShareableList": tuple,
    "multiprocessing.SharedMemory": lambda memory: bytes(memory.buf or b""),
    "multiprocessing.SimpleQueue": _elsewhere,
    "multiprocessing.SynchronizedBase": lambda value: value.get_obj(),
    "multiprocessing._ConnectionBase": _elsewhere,
    "queue.Queue": lambda queue: tuple(queue.queue),
    "threading.Event": lambda event: event.is_set(),
    "weakref.WeakKeyDictionary": lambda table: tuple(table.items()),
    "weakref.WeakValueDictionary": lambda table: tuple(table.items()),
}
"""What each holds at this moment."""
