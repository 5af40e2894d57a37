"""What users and libraries have registered with Numba: overloads, lowerings, models and rewrites.

A function does not name these, so they are found in Numba's registries. One that is about a
foreign function or type counts for the code that reaches that function or type. One that changes
what Numba has already, such as an overload of `len`, counts for all code.
"""

import functools
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from hotstart._fingerprint.libraries import STANDARD, library_named
from hotstart._fingerprint.scopes import cells_of

FOUNDATION = ("numba", "llvmlite", "numpy")
"""The packages whose versions are in every key."""

_TEMPLATE_CACHES = {"_impl_cache", "_compiled_overloads", "_inline_overloads", "_overload_cache"}
_TEMPLATES = "numba.core.typing.templates"
# The modules of Numba that make a registration out of what they are given.
_FACTORIES = {
    "numba.core.extending",
    "numba.core.imputils",
    "numba.experimental.structref",
    _TEMPLATES,
}
_LOWERINGS = ("functions", "getattrs", "setattrs", "casts", "constants")


def is_foreign(value: Any) -> bool:
    """Whether a function, class or callable comes from outside Numba and what it builds on."""
    kind = type(value)
    if kind is FunctionType:
        return _is_foreign_module(value.__globals__.get("__name__"))
    if kind.__name__ == "ufunc":
        return vars(sys.modules["numpy"]).get(value.__name__) is not value
    return callable(value) and _is_foreign_module(getattr(value, "__module__", None) or "builtins")


@functools.cache
def _is_foreign_module(name: object) -> bool:
    package = str(name).partition(".")[0]
    if package in sys.stdlib_module_names:  # The user's own module may have such a name.
        return library_named(package) != STANDARD
    return package not in FOUNDATION


def _is_numbas_own(key: object, implementation: Any) -> bool:
    """A quick way past most of the thousands of registrations that Numba makes itself."""
    module = getattr(implementation, "__module__", None)
    return not (module in _FACTORIES or _is_foreign_module(module) or is_foreign(key))


def _is_derived(key: object, lowering: object) -> bool:
    """Whether an intrinsic or an overload registered this lowering, when it was first used."""
    modules = [getattr(each, "__module__", None) for each in _with_closures([lowering])]
    return key is lowering or _TEMPLATES in modules


class Extension:
    """One registration. Numba remembers what it compiles from it, as it does for a function."""

    def __init__(self, parts: list[Any], template: Any = None) -> None:
        self.parts = parts
        self.targetoptions = getattr(template, "_jit_options", {})
        self.template = template
        self.has_unseen_code = False


class Extensions:
    """An index of the foreign registrations."""

    def __init__(self, numba: Any) -> None:
        self._core = numba.core
        self._cursors: dict[int, int] = {}
        self._templates: set[type] = set()
        self._by_subject: dict[int, list[Extension]] = {}
        self.universal: list[Extension] = []
        if numba.core.runtime.rtsys._init:  # Numba has compiled something without us.
            for extension in self.update():
                extension.has_unseen_code = bool(getattr(extension.template, "_impl_cache", None))

    def about(self, subject: object) -> list[object]:
        """The registrations that are about a function, or about a class and its bases."""
        if not isinstance(subject, type):
            return list(self._by_subject.get(id(subject), ()))
        api = self._core.pythonapi
        tables = [table.functions for table in (api._boxers, api._unboxers, api._reflectors)]
        tables.append(self._core.datamodel.default_manager._handlers)
        found: list[object] = []
        for base in filter(is_foreign, subject.__mro__):
            found += self._by_subject.get(id(base), ())
            found += [table[base] for table in tables if base in table]
        return found

    def update(self) -> list[Extension]:
        """Indexes and returns what has been registered since the last call."""
        added = []
        for subjects, parts, template in self._registrations():
            foreign = list(filter(is_foreign, subjects))
            if foreign or any(map(is_foreign, _with_closures(parts))):
                added.append(Extension(subjects + parts, template))
                for subject in foreign:
                    self._by_subject.setdefault(id(subject), []).append(added[-1])
                if not foreign:
                    self.universal.append(added[-1])
        return added

    def _registrations(self) -> Iterator[tuple[list[Any], list[Any], Any]]:
        """What each new registration is about, what it consists of, and its template."""
        core, target = self._core, self._core.registry.cpu_target
        for registry in (
            core.typing.templates.builtin_registry,
            *target.typing_context._registries,
        ):
            for template in (*self._new(registry.functions), *self._new(registry.attributes)):
                yield from self._template(getattr(template, "key", None), template)
            for value, kind in self._new(registry.globals):
                for template in getattr(kind, "templates", ()):
                    yield from self._template(value, template)
        for registry in (core.imputils.builtin_registry, *target.target_context._registries):
            for table in _LOWERINGS:
                for implementation, *about in self._new(getattr(registry, table)):
                    key = about[0]
                    if not (
                        _is_numbas_own(key, implementation) or _is_derived(key, implementation)
                    ):
                        yield self._with_classes(list(_flatten(about))), [implementation], None
        for rewrites in core.rewrites.rewrite_registry.rewrites.values():
            for rewrite in self._new(rewrites):
                yield [], [rewrite], None

    def _template(self, key: object, template: type) -> Iterator[tuple[list[Any], list[Any], Any]]:
        if template in self._templates:
            return
        self._templates.add(template)
        members = vars(template)
        function = members.get("_overload_func") or members.get("_definition_func")
        is_subclass = template.__qualname__.endswith("<locals>.Template")
        if _is_numbas_own(key, function or (template.__base__ if is_subclass else template)):
            return
        parts: list[Any] = [base for base in template.__mro__ if is_foreign(base)][:1]
        for name, member in members.items():
            if not name.startswith(("__", "_abc_")) and name not in _TEMPLATE_CACHES:
                parts += [name, member.__func__ if isinstance(member, staticmethod) else member]
        yield self._with_classes([key]), parts, template

    def _with_classes(self, subjects: list[Any]) -> list[Any]:
        """A registration for an instance of a type class is indexed under that class."""
        types = self._core.types
        inner = [s.instance_type if type(s) is types.TypeRef else s for s in subjects]
        return [*inner, *(type(s) for s in inner if types.Type in type(s).__mro__)]

    def _new(self, registrations: list[Any]) -> list[Any]:
        start = self._cursors.get(id(registrations), 0)
        self._cursors[id(registrations)] = len(registrations)
        return registrations[start:]


def _flatten(values: Any) -> Iterator[Any]:
    for value in values:
        yield from _flatten(value) if isinstance(value, tuple | list) else [value]


def _with_closures(parts: list[Any]) -> Iterator[Any]:
    """Numba wraps much of what it is given in a closure of its own."""
    for part in parts:
        yield part
        if isinstance(part, FunctionType) and part.__closure__:
            yield from cells_of(part).values()
