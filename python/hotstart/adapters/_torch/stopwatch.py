"""Time that several threads spend on one kind of work, counted once."""

import contextlib
import time
from collections.abc import Iterator


class Stopwatch:
    """Adds up the time during which any thread was inside `running`."""

    def __init__(self) -> None:
        self._spans: list[tuple[float, float]] = []

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self._spans.append((started, time.perf_counter()))

    def idle_since(self, moment: float) -> float:
        """The seconds since `moment`, a `perf_counter` reading, during which it did not run."""
        idle = 0.0
        for start, end in sorted(self._spans):
            idle += max(0.0, start - moment)
            moment = max(moment, end)
        return idle + time.perf_counter() - moment
