"""Searches of a compiler's tables that are made again only where a table has changed.

Each key of torch's must look at some 100,000 values. Python needs 0.1 s for that, but compares the
tables with copies of them in a few milliseconds.
"""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

_Found = TypeVar("_Found")
Read = Callable[[Any], Any]
"""Gives a copy of a mapping, list, set or tuple, and notes that the search depends on it."""


class Searches(Generic[_Found]):
    def __init__(self, search: Callable[[Any, Read], Iterable[_Found]]) -> None:
        self._search = search
        # By the id of the place: it, the tables that were read, their copies, and what was found.
        self._done: dict[int, tuple[object, list[object], list[object], list[_Found]]] = {}

    def __call__(self, place: object) -> list[_Found]:
        try:
            _, tables, copies, found = self._done[id(place)]
            if tables == copies:
                return found
        except Exception:  # Also what the `==` of a value that has changed raises.
            pass
        tables, copies = [], []

        def read(table: Any) -> Any:
            tables.append(table)
            copies.append(table if type(table) is tuple else table.copy())
            return copies[-1]

        found = list(self._search(place, read))
        self._done[id(place)] = place, tables, copies, found
        return found
