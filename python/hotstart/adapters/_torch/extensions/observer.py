"""Watches what a compile in this process reads from outside it, through Python's audit events.

An observation covers the thread that began it, and starting another thread counts as a read. Python
has no event for `os.stat`, for the environment, or for what native code opens.
"""

import contextlib
import contextvars
import functools
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from hotstart.adapters.kit.scoped import set_variable

_EVENTS = frozenset(
    {"open", "os.listdir", "os.scandir", "sqlite3.connect"}
    | {"os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"}
    | {"_thread.start_joinable_thread", "_thread.start_new_thread"}
)
# A file that is opened with one of these tells nothing of what it held.
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL


@dataclass
class Observation:
    counts: Callable[[FrameType], bool]
    """Whether a read is an input, given the frame that makes it."""
    read: str | None = None
    """The first that was, in words."""


_under_way = contextvars.ContextVar[tuple[Observation, ...]]("hotstart.observer", default=())


@contextlib.contextmanager
def observing(counts: Callable[[FrameType], bool]) -> Iterator[Observation]:
    """Observations nest, and each sees all the reads within it, once `listen` has been called."""
    observation = Observation(counts)
    with set_variable(_under_way, (*_under_way.get(), observation)):
        yield observation


def innermost() -> Observation | None:
    return next(reversed(_under_way.get()), None)


@functools.cache
def listen() -> None:
    """Call it on a miss only. An audit hook cannot be removed, and slows each call of `id`."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not (observations := _under_way.get()):
        return
    if event == "open" and arguments[2] & _WRITING:
        return
    frame = sys._getframe(1)
    with set_variable(_under_way, ()):  # `counts` may read too.
        for observation in observations:
            if observation.read is None and observation.counts(frame):
                observation.read = f"{event}({', '.join(map(repr, arguments[:1]))})"
