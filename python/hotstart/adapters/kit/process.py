"""What Hotstart has once in each process."""

from hotstart import _native
from hotstart._log import log
from hotstart._native import LookupGate, PrivateDirectory, add_to_run
from hotstart._shared_cache import shared_cache

__all__ = [
    "LookupGate",
    "PrivateDirectory",
    "add_to_run",
    "is_set",
    "log",
    "shared_cache",
]


def is_set(setting: str) -> bool:
    """Whether one of Hotstart's settings is on, or has any text."""
    return _native.settings_in_force().get(setting, b"") not in (b"", b"off")
