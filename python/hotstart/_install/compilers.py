"""Puts the compilers that this process starts through the cache, as `hotstart run` does."""

import contextlib
import os
from collections.abc import Iterator

from hotstart import _native

PROGRAM = os.path.join(os.path.dirname(_native.__file__), "_bin", "hotstart")


def install() -> None:
    for item in _native.preload_variables(PROGRAM):
        name, _, value = item.partition("=")
        os.environ[name] = value


def uninstall() -> None:
    """Leaves what others have added to LD_PRELOAD."""
    if os.environ.pop("_HOTSTART_PROGRAM", None) is None:
        return
    if users := _native.users_preload():
        os.environ["LD_PRELOAD"] = users
    else:
        os.environ.pop("LD_PRELOAD", None)


@contextlib.contextmanager
def left_alone() -> Iterator[None]:
    """Marks this thread, so that the preloaded library does nothing in what it starts."""
    before = _native.exchange_timer_slack(_native.OWN_COMPILE_SLACK)
    try:
        yield
    finally:
        _native.exchange_timer_slack(before)
