"""Libraries' modules that code hands around, so that no dotted name shows what it takes of them."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType

MODULE_BOOKKEEPING = frozenset(
    {"__annotate__", "__annotations__", "__builtins__", "__cached__", "__file__", "__loader__"}
    | {"__name__", "__package__", "__path__", "__spec__", "__warningregistry__"}
)
"""What the interpreter puts in a module: its place, its loader and the like."""


class HandedModules:
    def __init__(self) -> None:
        self._taken: dict[ModuleType, set[str]] = {}

    def __iter__(self) -> Iterator[ModuleType]:
        return iter(self._taken)

    def __len__(self) -> int:
        return len(self._taken)

    def add(self, *modules: ModuleType) -> None:
        for module in modules:
            self._taken.setdefault(module, {*MODULE_BOOKKEEPING, *dir(ModuleType)})

    def take(self, names_in: Callable[[ModuleType], Iterable[str]]) -> list[tuple[str, object]]:
        """Those attributes with their dotted names, less any that it has given before."""
        found = []
        for module, taken in self._taken.items():
            for name in sorted(set(names_in(module)) - taken):
                taken.add(name)
                with contextlib.suppress(Exception):  # The code would meet the same error.
                    found.append((f"{module.__name__}.{name}", getattr(module, name)))
        return found
