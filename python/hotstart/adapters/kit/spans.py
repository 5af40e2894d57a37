"""Work that is no lookup and no compile, for the report and the trace of `hotstart run`."""

import contextlib
import time
from collections.abc import Iterator
from typing import Literal

from hotstart import _native

Kind = Literal["trace", "load"]


def add_span(kind: Kind, name: str, seconds: float) -> None:
    """One that has just ended. Those of under a millisecond are left out."""
    if seconds >= 0.001:
        _native.add_span(kind, name, seconds)


@contextlib.contextmanager
def span(kind: Kind, name: str) -> Iterator[None]:
    """A compile, a wait or a fetch inside it counts as that."""
    start = time.perf_counter()
    try:
        yield
    finally:
        add_span(kind, name, time.perf_counter() - start)
