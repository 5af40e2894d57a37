"""What a library holds in memory and a compile reads there.

It may be a setting, a variable that the library read when it was imported, or a function that the
program has replaced. Of each module or class, the names count that the compile's code mentions.
"""

import builtins
import sys
from collections.abc import Callable, Iterable, Mapping
from types import CodeType, ModuleType
from typing import Any

from hotstart._fingerprint.libraries import is_installed, is_standard
from hotstart._fingerprint.outline import Sight, Sketcher, is_outlined
from hotstart._fingerprint.scopes import globals_of
from hotstart._fingerprint.shapes import Classes, is_fixed
from hotstart._observer import held_facts, imports
from hotstart._observer.awaited import Awaited
from hotstart._observer.facts import ENVIRONMENT, FACT, HOME, TEMPORARY
from hotstart._observer.held_facts import HOLDS, NAMES, names_in, namespace_of, sight_of
from hotstart._observer.inputs import Inputs
from hotstart._observer.memory import Input
from hotstart._observer.modules import is_counted_standard
from hotstart._observer.operations import global_paths, is_only_for_a_script


class Held:
    """For one compile. Make it as that begins."""

    def __init__(self, counts: Callable[[str], bool], *, with_subclasses: bool) -> None:
        self._counts = counts
        self._modules = set(sys.modules)
        self._at_first_sight = Sketcher(Classes.SUBCLASSES if with_subclasses else Classes.MEMBERS)
        self._awaited = Awaited()
        self._finished: set[str] = set()
        # By scope: a copy, and its values, from first sight.
        self._copies: dict[str, dict[str, Any]] = {}
        self._seen: dict[str, dict[str, Sight]] = {}

    def note(self, code: CodeType, namespace: Mapping[str, Any], *, is_unkeyed: bool) -> None:
        """Call it before that code runs. `is_unkeyed` has its module count, if no library's too."""
        module = sys.modules.get(str(namespace.get("__name__")))
        imported = list(filter(None, map(sys.modules.get, self._awaited.add(code, namespace))))
        self.note_handed(code, imported)
        named = [sys.modules[n] for n in sys.modules.keys() & code.co_names if not is_standard(n)]
        if self._scope_of(module):  # The key has those of the program's own code.
            self._note_names("builtins", vars(builtins), vars(builtins).keys() & code.co_names)
        holders = self._note_holders(code, [module, *named], namespace, is_unkeyed=is_unkeyed)
        if any(self._scope_of(each) for each in holders[1:] if not issubclass(type(each), type)):
            for first, *attributes in global_paths(code):
                value = namespace.get(first)
                for name in attributes:
                    value = globals_of(value).get(name)
                if issubclass(type(value), ModuleType):
                    self._note_data(value)

    def note_imported(self, module: str) -> None:
        """Call it when that module's body has run, and before its importer goes on."""
        self._finished.add(module)
        for code in self._awaited.importers_of(module):
            self.note_handed(code, [sys.modules.get(module)])

    def note_handed(self, code: CodeType, modules: list[Any]) -> None:
        """Modules that it has other than as globals. A function may hand those on."""
        for holder in self._note_holders(code, modules) if modules else ():
            if code.co_name != "<module>" and issubclass(type(holder), ModuleType):
                self._note_data(holder)

    def _note_holders(
        self,
        code: CodeType,
        holders: list[Any],
        namespace: Mapping[str, Any] | None = None,
        *,
        is_unkeyed: bool = False,
    ) -> list[Any]:
        """Adds the modules and classes that it names in those. `namespace` is of the first."""
        visited = set(map(id, holders))
        mentioned = {*code.co_names, *(each for each in code.co_consts if type(each) is str)}
        if "argv" in mentioned and is_only_for_a_script(code, "argv"):
            mentioned.remove("argv")
        for n, holder in enumerate(holders):
            is_home = n == 0 and namespace is not None
            held = namespace if n == 0 and namespace is not None else names_in(holder)
            names = held.keys() & mentioned
            if is_home:
                names |= held.keys() & {code.co_qualname.partition(".")[0]}
            for value in map(held.get, names):
                if issubclass(type(value), ModuleType | type) and id(value) not in visited:
                    visited.add(id(value))
                    holders.append(value)
            # It reads by computed names, or a module of another class does that for it.
            reflective = ("globals",) if is_home else ("getattr", "vars", "__dict__")
            is_plain = type(holder) is ModuleType or issubclass(type(holder), type)
            if not is_plain or any(name in code.co_names for name in reflective):
                names |= _data_in(held)
            if scope := self._scope_of(holder, even_if_own=is_unkeyed and is_home):
                self._note_names(scope, held, names)
            if issubclass(type(holder), type):
                self.note_class(holder)
        return holders

    def end(self) -> None:
        self._awaited.close()

    def note_class(self, kind: type) -> None:
        """As a whole, for code that reads it through `self` or under another name."""
        home = sys.modules.get(kind.__module__)
        if not is_fixed(kind) and (scope := self._scope_of(home)):
            outermost = kind.__qualname__.partition(".")[0]
            self._note_names(scope, names_in(home), names_in(home).keys() & {outermost})

    def described(self) -> list[str]:
        """All that it has noted, in place of conditions."""
        return list(held_facts.names_of_facts(self._seen, (), self._at_first_sight.classes))

    def add_to(self, inputs: Inputs, *, has_seen_calls: bool) -> None:
        """Once the compile has ended."""
        new = sys.modules.keys() - self._modules
        # A class is also seen as a whole, in its module.
        untouched = new.union(imports.inherit(self._seen, self._at_first_sight, inputs))
        as_imported = {scope for scope in self._seen if scope.partition(":")[0] in untouched}
        has_library = not all(is_standard(scope.partition(":")[0]) for scope in self._seen)
        if has_library or self._at_first_sight.paths:  # An outline leaves those out of paths.
            inputs.may_show |= {ENVIRONMENT, HOME, TEMPORARY}
        earlier = self._seen.keys() - as_imported
        of_others = []
        sketcher = self._at_first_sight
        for name in held_facts.names_of_facts(self._seen, as_imported, sketcher.classes):
            inputs.add(FACT, name, HOLDS.encode())
            if name.split()[1] in earlier:
                of_others.append(Input(FACT, name, HOLDS.encode()))
        installed = (name for name in new if not is_standard(name))
        modules = {name: m for name in installed if self._scope_of(m := sys.modules.get(name))}
        if modules and has_seen_calls:
            imports.note(modules, sketcher, self._copies, [*inputs.of_imports, *of_others])

    def _scope_of(self, holder: Any, *, even_if_own: bool = False) -> str | None:
        """None unless it is a library's, can be changed, and can be found again."""
        is_class = issubclass(type(holder), type)
        if is_fixed(holder) if is_class else not issubclass(type(holder), ModuleType):
            return None
        module = str(holder.__module__ if is_class else names_in(holder).get("__name__"))
        # What a package that the compile imports does to itself meanwhile is part of its import.
        package = module.partition(".")[0]
        parts = {module} if package in self._modules else {module, package}
        if any(map(_is_loading, parts - self._finished)):
            return None
        if not is_counted_standard(module) and not (
            self._counts(module) and (even_if_own or is_installed(namespace_of(module)))
        ):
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
                # A module is met only once, and that must be where it is kept as a value.
                if not _is_imported(value):
                    sketch.digest_of(seen[name].value)  # Now, before the compile can change it.
                for module in sketch.modules[met:]:
                    if module is not value:
                        self._note_data(module)

    def _note_data(self, module: object) -> None:
        """Of one that is passed or kept as a value, so that any code may read it."""
        if scope := self._scope_of(module):
            self._note_names(scope, held := globals_of(module), _data_in(held))


def _is_imported(value: object) -> bool:
    name = globals_of(value).get("__name__") if issubclass(type(value), ModuleType) else None
    return type(name) is str and sys.modules.get(name) is value


def _is_loading(module: str) -> bool:
    return bool(getattr(namespace_of(module).get("__spec__"), "_initializing", False))


def _data_in(namespace: Mapping[str, Any]) -> set[str]:
    """Not that of `sys`, which much code asks for one name, and which has the command line."""
    if namespace is vars(sys):
        return set()
    return {name for name, value in list(namespace.items()) if not callable(value)}
