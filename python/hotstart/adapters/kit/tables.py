"""A compiler's tables, which a program can change in place."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hotstart._fingerprint.contents import PLAIN

IsConstant = Callable[[Any, str, Any], bool]
"""Says of a module, and a name and a table in it or in one of its classes, whether that counts."""

_CAPITALS = re.compile("[A-Z][A-Z0-9_]+")
_MUTATORS = "add|append|clear|discard|extend|insert|pop|remove|setdefault|update"


def is_table(value: object) -> bool:
    return issubclass(type(value), dict | list | set)


class Table:
    """One with the tables in it, and what they held at first."""

    def __init__(self, table: object) -> None:
        self.table = table
        self._original = list(_flat(table, set()))

    def changed(self) -> list[object] | None:
        """All that it holds, unless that is as it was."""
        now = list(_flat(self.table, set()))
        is_same = len(now) == len(self._original) and all(map(_is_same, now, self._original))
        return None if is_same else now


def has_plain_constants(_module: Any, name: str, table: Any) -> bool:
    if not (_CAPITALS.fullmatch(name) and table):
        return False
    return all(type(p) in PLAIN or type(p).__name__ == "dtype" for p in _flat(table, set()))


def is_never_written(module: Any, name: str, _table: Any) -> bool:
    """By the module's own functions."""
    return name not in _written_in(module.__dict__.get("__file__"))


@functools.lru_cache(maxsize=1)
def _written_in(source: str | None) -> set[str]:
    text = Path(source).read_text(errors="replace") if source else ""
    writes = rf"(?<!\w)(\w+)(?:\[.*\] [-+|]?= |\.(?:{_MUTATORS})\()"
    # A function's lines are indented, but so are those below an `if`.
    functions = re.findall(r"^(?:async def|class|def) .*(?:\n(?:[ )].*)?$)*", text, re.MULTILINE)
    return set(re.findall(writes, "\n".join(functions)))


def _flat(value: Any, seen: set[int]) -> Iterator[object]:
    """A table gives its length, and then its parts."""
    if not (is_table(value) or type(value) is tuple) or id(value) in seen:
        yield value
        return
    yield len(value)
    if isinstance(value, dict):
        parts = [part for item in list(dict.items(value)) for part in item]
    else:
        parts = sorted(value, key=repr) if isinstance(value, set) else list(value)
    for part in parts:
        yield from _flat(part, seen | {id(value)}) if type(part) not in PLAIN else (part,)


def _is_same(now: object, before: object) -> bool:
    return now is before or (type(now) in PLAIN and type(now) is type(before) and now == before)
