"""The results that a helper keeps in memory: by `functools`, `jit_cache` or an `LRUCache`."""

import functools
import gc
from typing import Any, NamedTuple

from hotstart._native import CachedFunction

MEMOIZED: tuple[type, ...] = (type(functools.cache(len)), CachedFunction)

Identity = tuple[int, ...]
"""It stays a result's own for as long as the `Kept` is held."""


class Kept(NamedTuple):
    arguments: tuple[object, ...]
    result: object
    note: Any = None
    """What the helper's watcher said of the call."""


def kept_by(helper: Any) -> dict[Identity, Kept]:
    rows = helper._kept() if type(helper) is CachedFunction else _kept_by_functools(helper)
    return {(id(row[1]), *map(id, row[0])): Kept(*row) for row in rows}


def _kept_by_functools(helper: Any) -> list[Kept]:
    """Only the garbage collector is told: a bounded cache's links first, and then its table."""
    _, *parts = gc.get_referents(helper)
    if helper.cache_info().maxsize is None:
        return [Kept((key,), result) for key, result in parts[0].copy().items()]
    kept = []
    for key, result, link in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        if not isinstance(link, type) or link.__name__ != "_lru_list_elem":
            break
        kept.append(Kept((key,), result))
    return kept
