"""Timing and reporting for the Python benchmarks, as report.hpp has them for C++."""

import json
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any


def report(
    name: str, unit: str, *, ours: float, peer: str, theirs: float, target: float | None = None
) -> None:
    """Print one row of `./dev bench`. It meets its target if ours / theirs is at most `target`."""
    row = {"name": name, "unit": unit, "ours": ours, "peer": peer, "theirs": theirs}
    print(json.dumps({**row, "target": target}), flush=True)


def time_calls(
    calls: int, body: str | Callable[[], object], names: dict[str, Any] | None = None
) -> float:
    """Return the mean nanoseconds of `body`: a callable, or a statement over `names`.

    A statement is compiled into the timing loop, so no call of a wrapper is measured with it.
    """
    return timeit.timeit(body, number=calls, globals=names) * 1e9 / calls


def best_of(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Return the least figure that each measure gives.

    They take turns, so that a busy spell of the machine falls on all alike.
    """
    figures = [[measure() for measure in measures] for _ in range(rounds)]
    return [min(column) for column in zip(*figures, strict=True)]


def best_times(
    rounds: int,
    calls: int,
    *bodies: str | Callable[[], object],
    names: dict[str, Any] | None = None,
) -> list[float]:
    """Return `best_of` for the nanoseconds of one run of each body."""
    return best_of(rounds, *(partial(time_calls, calls, body, names) for body in bodies))
