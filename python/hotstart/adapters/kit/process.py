"""What Hotstart has once in each process."""

from hotstart import _native
from hotstart._log import log
from hotstart._native import PrivateDirectory, add_to_run, noticing_environment
from hotstart._shared_cache import shared_cache

__all__ = [
    "PrivateDirectory",
    "add_to_run",
    "is_set",
    "log",
    "noticing_environment",
    "shared_cache",
]


def is_set(setting: str) -> bool:
    """Whether one of Hotstart's settings is on, or has any text."""
    return _native.settings_in_force().get(setting, b"") not in (b"", b"off")
