"""Foreign functions that have replaced those of a compiler."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hotstart.adapters._foreign import is_foreign
from hotstart.adapters._searches import Read, Searches


class Patches:
    def __init__(self, unwrap: Callable[[Any], object] = lambda value: value) -> None:
        """`unwrap` gives the function below one of the compiler's own decorators."""
        self._unwrap = unwrap
        self._replaced_in = Searches(self._search)

    def applied(self, modules: Iterable[object]) -> Iterator[tuple[str, object]]:
        """Each by its place. A module should come before those that import it."""
        seen: set[tuple[str, int]] = set()
        for module in modules:
            for place, value in self._replaced_in(module):
                # Modules import it by name, and which of them are loaded depends on what was a hit.
                if (identity := (place.rpartition(".")[2], id(value))) not in seen:
                    seen.add(identity)
                    yield place, value

    def _search(self, module: Any, read: Read) -> Iterator[tuple[str, object]]:
        name = module.__name__
        homes = (name, name.partition(".")[0])
        for attribute, value in read(vars(module)).items():
            if issubclass(type(value), type) and value.__module__ in homes:
                for member, method in read(vars(value)).items():
                    if self._is_replacement(method):
                        yield f"{name}.{attribute}.{member}", method
            elif self._is_replacement(value):
                yield f"{name}.{attribute}", value

    def _is_replacement(self, value: Any) -> bool:
        is_code = callable(value) or type(value) in (classmethod, property)
        return is_code and is_foreign(self._unwrap(value))
