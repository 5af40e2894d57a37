"""What each function has used, for a later compile that gets its result without running it."""

import weakref
from collections.abc import Iterable
from types import CodeType
from typing import NamedTuple

from hotstart import Entry, _native
from hotstart._fingerprint.scopes import unwrapped


class Input(NamedTuple):
    kind: str
    name: str
    """A path, a fact's name, or an obstacle in words."""
    seen: bytes = b""


class Stored(NamedTuple):
    """An entry's conditions. They are parsed only if a compile comes to need them."""

    conditions: bytes
    roots: tuple[str, ...]


used_by = weakref.WeakKeyDictionary[CodeType, set[Input | Stored]]()


def note_result(function: object, entry: Entry, roots: Iterable[str] = ()) -> None:
    """Says that `entry` stands for a call of `function`, whose callers then get its conditions."""
    conditions = _native.conditions_of(entry)
    if conditions and (code := code_of(function)) is not None:
        used_by.setdefault(code, set()).add(Stored(conditions, tuple(roots)))


def code_of(function: object) -> CodeType | None:
    code = getattr(unwrapped(function), "__code__", None)
    return code if isinstance(code, CodeType) else None
