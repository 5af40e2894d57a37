"""Libraries' modules that code hands around, so that no dotted name shows what it takes of them."""

import contextlib
import sys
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
        self.has_given = False

    def __iter__(self) -> Iterator[ModuleType]:
        return iter(self._taken)

    def __len__(self) -> int:
        return len(self._taken)

    def add(self, *modules: ModuleType) -> None:
        for module in modules:
            self._taken.setdefault(module, {*MODULE_BOOKKEEPING, *dir(ModuleType)})

    def take(
        self,
        reads: set[str],
        texts: set[str],
        choose: Callable[[ModuleType, set[str]], Iterable[str]],
    ) -> list[tuple[str, object]]:
        """The chosen attributes with their dotted names, less any that it has given before.

        A text may be meant for `getattr`. One like "os" is rather the home of some function.
        """
        found = []
        names = set(filter(str.isidentifier, texts))
        for module, taken in self._taken.items():
            held = vars(module)
            imports = {name for name in names & held.keys() if held[name] is sys.modules.get(name)}
            for name in sorted(set(choose(module, reads | (names - imports))) - taken):
                taken.add(name)
                with contextlib.suppress(Exception):  # The code would meet the same error.
                    found.append((f"{module.__name__}.{name}", getattr(module, name)))
        self.has_given |= bool(found)
        return found
