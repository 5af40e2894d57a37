"""The names by which loaded code finds Python objects: its classes, captured lists and the like.

Such a name has one meaning in a process. So two functions with equal code, such as two closures
that each capture an empty list, cannot share an entry there, and the second takes another.
"""

from collections.abc import Callable, Mapping
from typing import Any

from hotstart.adapters._numba.known import hold


class TakenError(Exception):
    """A name in the entry means other objects in this process."""


class Bindings:
    def __init__(self) -> None:
        self._meanings: dict[str, list[Callable[[], Any]]] = {}

    def check(self, meanings: Mapping[str, list[Any]]) -> None:
        for name in meanings.keys() & self._meanings.keys():
            held = [reference() for reference in self._meanings[name]]
            if len(held) != len(meanings[name]) or not all(map(_is_same, held, meanings[name])):
                raise TakenError

    def bind(self, meanings: Mapping[str, list[Any]]) -> None:
        for name, values in meanings.items():
            self._meanings.setdefault(name, list(map(hold, values)))


def _is_same(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) is str and one == other)
