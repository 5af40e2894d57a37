"""Hotstart, the compile-once cache for JIT and ML compilers."""

# Importing must cost less than starting the interpreter. So what is imported here imports nothing
# that a bare interpreter lacks (typing, functools, pathlib, enum...), and other names are lazy.

from hotstart._cache import Cache
from hotstart._claim import Claim
from hotstart._files import Files
from hotstart._jit_cache import jit_cache
from hotstart._native import CycleError, Entry, Error, File, Key, MissError, UsageError, host
from hotstart._native import __version__ as __version__

__all__ = [
    "Cache",
    "Claim",
    "CycleError",
    "Entry",
    "Error",
    "File",
    "Files",
    "Key",
    "LRUCache",
    "MissError",
    "Stats",
    "UsageError",
    "host",
    "install",
    "jit_cache",
    "uninstall",
]

# Each lazy name's module. Import the name under TYPE_CHECKING too.
_LAZY: dict[str, str] = {
    "LRUCache": "hotstart._lru_cache",
    "Stats": "hotstart._stats",
    "install": "hotstart._install",
    "uninstall": "hotstart._install",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hotstart._install import install, uninstall
    from hotstart._lru_cache import LRUCache
    from hotstart._stats import Stats
else:

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module 'hotstart' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(_LAZY[name], fromlist=[name]), name)
        return value

    def __dir__():
        return sorted({*globals(), *_LAZY})


del TYPE_CHECKING
