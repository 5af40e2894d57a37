"""What a library holds in memory and a compile reads there.

It may be a setting, a variable that the library read when it was imported, or a function that the
program has replaced. Of each module or class, the names count that the compile's code mentions.
"""

import sys
from collections.abc import Callable, Iterable, Mapping
from types import CodeType, ModuleType
from typing import Any

from hotstart._fingerprint.bytecode import summarize
from hotstart._fingerprint.libraries import is_installed
from hotstart._fingerprint.outline import Sight, Sketcher, is_outlined
from hotstart._fingerprint.scopes import globals_of
from hotstart._fingerprint.shapes import Classes
from hotstart._observer import held_facts
from hotstart._observer.held_facts import NAMES, names_in, namespace_of, sight_of


class Held:
    """For one compile. Make it as that begins."""

    def __init__(self, counts: Callable[[str], bool], *, with_subclasses: bool) -> None:
        self._counts = counts
        self._modules = set(sys.modules)
        self._at_first_sight = Sketcher(Classes.SUBCLASSES if with_subclasses else Classes.MEMBERS)
        # By scope: a copy, and its values, from first sight.
        self._copies: dict[str, dict[str, Any]] = {}
        self._seen: dict[str, dict[str, Sight]] = {}

    def note(self, code: CodeType, namespace: Mapping[str, Any], *, is_unkeyed: bool) -> None:
        """Call it before that code runs. `is_unkeyed` has its module count, if no library's too."""
        module = sys.modules.get(str(namespace.get("__name__")))
        outermost = code.co_qualname.partition(".")[0]
        holders: list[Any] = [module, *filter(None, map(sys.modules.get, code.co_names))]
        visited = set(map(id, holders))
        mentioned = {*code.co_names, *(each for each in code.co_consts if type(each) is str)}
        for holder in holders:
            held = namespace if holder is module else names_in(holder)
            names = held.keys() & {*mentioned, outermost if holder is module else ""}
            for value in map(held.get, names):
                if issubclass(type(value), ModuleType | type) and id(value) not in visited:
                    visited.add(id(value))
                    holders.append(value)
            # It reads by computed names, or a module of another class does that for it.
            reflective = ("globals",) if holder is module else ("getattr", "vars", "__dict__")
            is_plain = type(holder) is ModuleType or issubclass(type(holder), type)
            if not is_plain or any(name in code.co_names for name in reflective):
                names |= _data_in(held)
            if scope := self._scope_of(holder, even_if_own=is_unkeyed and holder is module):
                self._note_names(scope, held, names)
            if issubclass(type(holder), type):
                self.note_class(holder)
        if any(self._scope_of(each) for each in holders[1:] if not issubclass(type(each), type)):
            for use in summarize(code).uses:
                value = namespace.get(use.name) if use.is_global else None
                for name in use.attributes:
                    value = globals_of(value).get(name)
                if issubclass(type(value), ModuleType):
                    self._note_data(value)

    def note_class(self, kind: type) -> None:
        """As a whole, for code that reads it through `self` or under another name."""
        home = sys.modules.get(kind.__module__)
        if scope := self._scope_of(home):
            outermost = kind.__qualname__.partition(".")[0]
            self._note_names(scope, names_in(home), names_in(home).keys() & {outermost})

    def facts(self) -> list[tuple[str, str]]:
        """Their names and values, once the compile has ended."""
        new, classes = sys.modules.keys() - self._modules, self._at_first_sight.classes
        facts = list(held_facts.facts_of(self._seen, new, classes))
        imported = list(filter(self._scope_of, map(sys.modules.get, new)))
        held_facts.note_changes(self._seen, imported, classes)
        return facts

    def _scope_of(self, holder: Any, *, even_if_own: bool = False) -> str | None:
        """None unless it is an installed library's, and can be found again."""
        is_class = issubclass(type(holder), type)
        if not (is_class or issubclass(type(holder), ModuleType)):
            return None
        module = str(holder.__module__ if is_class else names_in(holder).get("__name__"))
        namespace = namespace_of(module)
        is_loading = getattr(namespace.get("__spec__"), "_initializing", False)
        if is_loading or not (self._counts(module) and (even_if_own or is_installed(namespace))):
            return None
        return f"{module}:{holder.__qualname__}" if is_class else module

    def _note_names(self, scope: str, held: Mapping[str, Any], names: Iterable[str]) -> None:
        if scope not in self._copies:
            self._copies[scope], self._seen[scope] = dict(namespace_of(scope)), {}
        copy, seen = self._copies[scope], self._seen[scope]
        sketch = self._at_first_sight
        for name in (NAMES, *filter(str.isidentifier, names)):
            value = held.get(name)
            if name not in seen and is_outlined(scope, name, value):
                met = len(sketch.modules)
                seen[name] = sight_of(scope, copy, name, sketch)
                sketch.digest_of(seen[name].value)  # Now, before the compile can change it.
                for module in sketch.modules[met:]:
                    if module is not value:
                        self._note_data(module)

    def _note_data(self, module: object) -> None:
        """Of one that is passed or kept as a value, so that any code may read it."""
        if scope := self._scope_of(module):
            self._note_names(scope, held := globals_of(module), _data_in(held))


def _data_in(namespace: Mapping[str, Any]) -> set[str]:
    return {name for name, value in list(namespace.items()) if not callable(value)}
