"""Keeps the garbage collector from walking a framework's modules while they are being imported.

Such an import makes hundreds of thousands of objects that live for ever, and the collector would go
through each of them several times. So it pauses, and they then go straight to the oldest
generation. Nothing stays frozen, since a frozen object could keep one of the program's alive.
"""

from __future__ import annotations

import _thread
import gc
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# A threshold that is never reached, and that no program would choose.
_PAUSED = 2**31 - 17
# Fewer new objects than this are quickly walked.
_MANY = 20_000
# Python 3.12 freezes a few hundred objects of its own. A program that freezes has many more.
_FROZEN_BY_PYTHON = 1000

_thresholds: list[int] = []


def while_paused(run_import: Callable[[], object]) -> None:
    threshold = gc.get_threshold()[0]
    # Another thread's garbage must not wait, and that thread may itself set the threshold.
    if threshold in (0, _PAUSED) or not gc.isenabled() or _thread._count():
        run_import()
        return
    gc.collect(1)  # The program's young garbage should not wait among the old objects.
    _make_all_old()  # Or ten such imports would bring on a walk of everything.
    _thresholds.append(threshold)
    gc.set_threshold(_PAUSED)
    try:
        run_import()
    finally:
        if gc.get_count()[0] > _MANY:
            _make_all_old()
        _resume()


def _make_all_old() -> None:
    """It also restarts the counts by which the collector picks a generation."""
    if gc.get_freeze_count() < _FROZEN_BY_PYTHON:
        gc.freeze()
        gc.unfreeze()


def _resume() -> None:
    """A threshold that someone has set meanwhile stays."""
    while _thresholds:
        threshold = _thresholds.pop()
        if gc.get_threshold()[0] == _PAUSED:
            gc.set_threshold(threshold)


os.register_at_fork(after_in_child=_resume)
