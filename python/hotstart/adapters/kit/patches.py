"""What a program has put in place of a compiler's own functions and constants."""

import functools
import itertools
import operator
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from hotstart._fingerprint.contents import PLAIN
from hotstart._fingerprint.outline import namespaces
from hotstart.adapters import Hooks
from hotstart.adapters.kit.code import nested
from hotstart.adapters.kit.foreign import is_foreign
from hotstart.adapters.kit.late_patches import EarlierModules
from hotstart.adapters.kit.searches import Read, Searches
from hotstart.adapters.kit.tables import IsConstant, Table, has_plain_constants, is_table

_ABSENT = object()
_HOLDERS = frozenset(
    {FunctionType, classmethod, property, staticmethod, type(functools.cache(len))}
)
_PARTS = tuple(map(operator.attrgetter, ("__code__", "__defaults__", "__kwdefaults__")))
# What Dynamo leaves among the globals of a frame that it has compiled, such as `__resume_at_8_2`.
_DYNAMOS_NAME = re.compile(r"__\w+_c?\d+(_[0-9a-f]+)*")

# By the name of a module or of its class, what that held once it was imported.
_originals: dict[str, dict[str, object]] = {}
# By package, the modules that had been imported before Hotstart was installed.
_earlier: dict[str, list[EarlierModules]] = {}
_functions: dict[str, "Functions"] = {}


def watch_compiler(
    hooks: Hooks,
    package: str,
    is_wanted: Callable[[str], bool],
    is_constant: IsConstant = has_plain_constants,
) -> None:
    """Notes what those modules of the package hold, so that `Patches` can tell what changes."""
    known = [name for name in list(sys.modules) if is_wanted(name) and name not in _originals]
    if known and not hooks.saw_import_of(package):
        _earlier.setdefault(package, []).append(EarlierModules(package, known))
    functions = _functions.setdefault(package, Functions(package))

    def note(module: Any) -> None:
        _note_originals(module, is_constant)
        functions.note(module)

    hooks.when_each_imported(is_wanted, note)


def _note_originals(module: Any, is_constant: IsConstant) -> None:
    for place, held in namespaces(module):
        names = dict(held)
        tables = ((n, v) for n, v in names.items() if is_table(v) and not n.startswith("__"))
        constants = {n: Table(v) for n, v in tables if is_constant(module, n, v)}
        _originals.setdefault(place, names | constants)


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
                if type(value) is Table and not (value := value.changed()):
                    continue
                name = place.rpartition(".")[2]
                # Modules import it by name, and which of them are loaded depends on what was a hit.
                if (identity := (name, id(value))) not in seen and not _DYNAMOS_NAME.fullmatch(
                    name
                ):
                    seen.add(identity)
                    yield place, value

    def in_functions(self, package: str) -> list[tuple[str, object]]:
        """The code and defaults that have been given to the package's own functions."""
        return _functions[package].changed() if package in _functions else []

    def earlier(self, package: str) -> Iterator[tuple[str, object]]:
        """Digests of the other changes that it had before `watch_compiler`, by their places."""
        for modules in _earlier.get(package, ()):
            for place, digest in modules.changes.items():
                owner, _, name = place.rpartition(".")
                if not self.is_foreign_code(_originals.get(owner, {}).get(name), is_new=False):
                    yield place, digest

    def _search(self, module: Any, read: Read) -> Iterator[tuple[str, object]]:
        for place, held in namespaces(module):
            names: dict[str, Any] = read(held)
            originals = _originals.get(place, names)
            is_class = place != module.__name__
            for name, value in names.items():
                # A module gains its submodules, but a class's new name can hide a base's.
                original = originals.get(name, _ABSENT if is_class else value)
                if type(original) is Table and original.table is value:
                    yield f"{place}.{name}", original
                elif self.is_foreign_code(value, is_new=original is not value) or (
                    original is not value and _is_assigned(module, name, original, value)
                ):
                    yield f"{place}.{name}", value

    def is_foreign_code(self, value: Any, *, is_new: bool) -> bool:
        """That counts under any name. `is_new` says that it has come since the import."""
        is_code = callable(value) or type(value) in (classmethod, property)
        return is_code and is_foreign(self._unwrap(value))


class Functions:
    """Finds those of a package's functions whose code or defaults have been changed."""

    def __init__(self, package: str) -> None:
        self._prefix = f"{package}."
        self._known: set[FunctionType] = set()
        self._groups: list[_Group] = []

    def changed(self) -> list[tuple[str, object]]:
        """What stands for each, by its name."""
        found = (item for group in list(self._groups) for item in group.changed())
        named = ((f"{each.__module__}.{each.__qualname__}", parts) for each, parts in found)
        return sorted(named, key=operator.itemgetter(0))

    def note(self, module: Any) -> None:
        """Call it as soon as the module has been imported."""
        functions = []
        for _, held in namespaces(module):
            for value in list(held.values()):
                for function in functions_in(value) if type(value) in _HOLDERS else ():
                    home = f"{function.__globals__.get('__name__')}."
                    if function not in self._known and home.startswith(self._prefix):
                        self._known.add(function)
                        functions.append(function)
        if functions:
            self._groups.append(_Group(functions))


def functions_in(value: Any) -> list[FunctionType]:
    """A function or a method, and those that it decorates."""
    found: list[FunctionType] = []
    while (kind := type(value)) in _HOLDERS and value not in found:
        if kind is FunctionType:
            found.append(value)
        value = value.fget if kind is property else getattr(value, "__wrapped__", None)
    return found


def as_programs(function: FunctionType) -> FunctionType:
    """A copy that belongs to no library, and so counts by its code and all that this reaches."""
    code, scope = function.__code__, function.__globals__
    names = sorted({name for each in nested(code) for name in each.co_names} & scope.keys())
    named = {name: scope[name] for name in names} | {"__name__": "__main__"}
    copy = FunctionType(code, named, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


class _Group:
    """Some functions, and what they held when they were first met."""

    def __init__(self, functions: list[FunctionType]) -> None:
        self._functions = functions
        self._parts = [list(map(part, functions)) for part in _PARTS]
        tables = ((each, each.__kwdefaults__) for each in functions)
        self._keywords = [(each, table, _flat(table)) for each, table in tables if table]

    def changed(self) -> Iterator[tuple[FunctionType, object]]:
        """It runs for every key, so it leaves the loop over all functions to C."""
        functions = self._functions
        recoded, *others = (
            list(itertools.compress(functions, map(operator.is_not, map(part, functions), before)))
            for part, before in zip(_PARTS, self._parts, strict=True)
        )
        edited = (each for each, table, was in self._keywords if not _are_same(_flat(table), was))
        for function in dict.fromkeys(itertools.chain(recoded, *others, edited)):
            defaults = function.__defaults__, function.__kwdefaults__
            yield function, as_programs(function) if function in recoded else defaults


def _flat(table: dict[str, Any]) -> list[object]:
    return [*table, *table.values()]


def _are_same(these: list[object], those: list[object]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))


def _is_assigned(module: Any, name: str, original: object, value: Any) -> bool:
    """By the program, as opposed to Python, an adapter or the compiler itself."""
    if type(value) in PLAIN and type(value) is type(original) and value == original:
        return False
    code = value.__func__ if type(value) in (classmethod, staticmethod) else value
    home = getattr(code, "__globals__", {}).get("__name__") or type(code).__module__
    if home == "torch._compile" and getattr(code, "__wrapped__", None) is original:
        return False  # torch hides some of its own functions from Dynamo.
    is_adapters = home.partition(".")[0] == "hotstart"
    is_pythons = name.startswith("__") and not callable(value)  # Such as `__slotnames__`.
    return not (is_adapters or is_pythons or _is_state(module.__file__, name))


@functools.cache
def _is_state(source: str | None, name: str) -> bool:
    """Whether the module's own functions assign that name, as they do a counter's."""
    text = Path(source).read_text(errors="replace") if source else ""
    assigns = rf"global (\\\s+|[\w, ])*\b{name}\b|(?<!self)\.{name} [-+|]?= "
    return re.search(assigns, text) is not None
