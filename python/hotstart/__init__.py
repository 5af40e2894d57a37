"""Hotstart, the compile-once cache for JIT and ML compilers."""

# Under `hotstart enable` every Python imports this as it starts, so a name is loaded at its first
# use. Those of a hit import nothing that a bare interpreter lacks (typing, functools, enum...).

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
    "StaleError",
    "Stats",
    "UsageError",
    "host",
    "install",
    "jit_cache",
    "uninstall",
]

# Each lazy name's module. Import the name under TYPE_CHECKING too.
_LAZY: dict[str, str] = {
    **dict.fromkeys(("CycleError", "Error", "MissError", "UsageError"), "hotstart._native"),
    **dict.fromkeys(
        ("Entry", "File", "Key", "StaleError", "__version__", "host"), "hotstart._native"
    ),
    "Cache": "hotstart._cache",
    "Claim": "hotstart._claim",
    "Files": "hotstart._files",
    "LRUCache": "hotstart._lru_cache",
    "Stats": "hotstart._stats",
    "install": "hotstart._install",
    "jit_cache": "hotstart._jit_cache",
    "uninstall": "hotstart._install",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hotstart._cache import Cache
    from hotstart._claim import Claim
    from hotstart._files import Files
    from hotstart._install import install, uninstall
    from hotstart._jit_cache import jit_cache
    from hotstart._lru_cache import LRUCache
    from hotstart._native import (
        CycleError,
        Entry,
        Error,
        File,
        Key,
        MissError,
        StaleError,
        UsageError,
        host,
    )
    from hotstart._native import __version__ as __version__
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
