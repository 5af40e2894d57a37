"""The results that `functools.cache` and `lru_cache` keep, which may be older than the globals.

A kept result counts by its value, unless it is known to follow from the helper's code and from all
that this reads now. That is known of one which a compile made, if nothing that the helper reads has
changed since before that compile. So the calls that hit, and fill no memo, leave the same keys.
"""

import functools
import gc
import weakref
from collections.abc import Callable, Iterable, Set
from typing import Any, NamedTuple

MEMOIZED: type = type(functools.cache(len))

_Kept = list[tuple[object, object]]


class Basis(NamedTuple):
    """What a helper's results depend on."""

    digest: bytes
    names: Set[str]
    """The variables, attributes and literal keys that it reads."""


# It holds each result, so that its id is not given to another.
_made: weakref.WeakKeyDictionary[Any, tuple[bytes, _Kept]] = weakref.WeakKeyDictionary()


class Memo:
    """One helper, as it was before a compile."""

    def __init__(self, helper: Any, take_basis: Callable[[], Basis]) -> None:
        self._helper = helper
        self._take_basis = take_basis
        self._basis = take_basis()
        digest, made = _made.get(helper, (None, []))
        self.unexplained = _without(_kept_by(helper), made if digest == self._basis.digest else [])

    @staticmethod
    def explain(memos: Iterable["Memo"], assigned: Set[str]) -> None:
        """Notes the results that a compile has added. Its code assigns to the names given."""
        grown = []
        for memo in memos:
            made = _without(_kept_by(memo._helper), memo.unexplained)
            # The compile may have changed what the helper reads, and then changed it back.
            if made and not assigned & memo._basis.names:
                _made[memo._helper] = memo._basis.digest, made
                grown.append(memo)
        for memo in grown:
            if memo._take_basis().digest != memo._basis.digest:
                _made.pop(memo._helper, None)


def unnoted(helper: Any) -> list[tuple[int, int]]:
    """The identities of the results that no compile has made, for another helper's basis."""
    _, made = _made.get(helper, (None, []))
    return [(id(key), id(result)) for key, result in _without(_kept_by(helper), made)]


def _kept_by(helper: Any) -> _Kept:
    """Only the garbage collector is told: a bounded cache's links first, and then its table."""
    _, *parts = gc.get_referents(helper)
    if helper.cache_info().maxsize is None:
        return list(parts[0].copy().items())
    kept = []
    for key, result, link in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        if not isinstance(link, type) or link.__name__ != "_lru_list_elem":
            break
        kept.append((key, result))
    return kept


def _without(kept: _Kept, others: _Kept) -> _Kept:
    known = {(id(key), id(result)) for key, result in others}
    return [(key, result) for key, result in kept if (id(key), id(result)) not in known]
