"""What users and libraries have registered with Numba: overloads, lowerings, models and rewrites.

A function does not name these, so they are found in Numba's registries. One that is about a
foreign function or type counts for the code that reaches that function or type. One that changes
what Numba has already, such as an overload of `len`, counts for all code.
"""

import sys
from collections.abc import Iterator
from typing import Any

from hotstart.adapters._numba.origin import is_foreign, with_closures
from hotstart.adapters._numba.registries import Registries

_TEMPLATE_CACHES = {"_impl_cache", "_compiled_overloads", "_inline_overloads", "_overload_cache"}
# The modules whose passes look up a handler in tables with such names.
_PASSES = (
    "core.analysis",
    "core.ir_utils",
    "core.typeinfer",
    "parfors.array_analysis",
    "parfors.parfor",
)
_TABLES = ("_extensions", "_extension_usedefs", "_extension_insert_dels", "_handlers", "_map")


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
        self._registries = Registries(numba)
        self._by_subject: dict[int, list[Extension]] = {}
        self.universal: list[Extension] = []
        core = numba.core
        self.machinery = (
            core.base.BaseContext,
            core.datamodel.DataModelManager,
            core.imputils.Registry,
            core.typing.context.BaseContext,
            core.typing.templates.Registry,
        )
        """The classes of the objects that hold all registrations, and what was compiled so far."""
        self._tables: dict[str, list[str]] = {}
        if numba.core.runtime.rtsys._init:  # Numba has compiled something without us.
            for extension in self.update():
                extension.has_unseen_code = bool(getattr(extension.template, "_impl_cache", None))

    def about(self, subject: object) -> list[object]:
        """The registrations that are about a function, or about a class and its bases."""
        if not isinstance(subject, type):
            return list(self._by_subject.get(id(subject), ()))
        api = self._core.pythonapi
        tables = [table.functions for table in (api._boxers, api._unboxers, api._reflectors)]
        tables += self._tables_by_class()
        found: list[object] = []
        for base in filter(is_foreign, subject.__mro__):
            found += self._by_subject.get(id(base), ())
            found += [table[base] for table in tables if base in table]
        return found

    def in_tables(self) -> list[object]:
        """The foreign handlers of Numba's passes and of its own types. They count for all code."""
        found: list[object] = []
        for table in self._tables_by_class():
            found += [(k, v) for k, v in table.items() if is_foreign(v) and not is_foreign(k)]
        for module in _PASSES:
            namespace = getattr(sys.modules.get(f"numba.{module}"), "__dict__", {})
            if namespace and module not in self._tables:
                self._tables[module] = [n for n in namespace if n.endswith(_TABLES) and n[0] != "_"]
            for table in (namespace[name] for name in self._tables.get(module, ())):
                if type(table) in (dict, list):
                    rows = table.items() if type(table) is dict else ((None, v) for v in table)
                    found += [row for row in rows if is_foreign(row[1])]
        return found

    def _tables_by_class(self) -> list[Any]:
        typing = self._core.typing
        models = self._core.datamodel.default_manager._handlers
        return [models, typing.typeof.typeof_impl.registry, typing.asnumbatype.as_numba_type.lookup]

    def update(self) -> list[Extension]:
        """Indexes and returns what has been registered since the last call."""
        added = []
        for subjects, parts, template in self._registrations():
            foreign = list(filter(is_foreign, subjects))
            if foreign or any(map(is_foreign, with_closures(parts))):
                added.append(Extension(subjects + parts, template))
                for subject in foreign:
                    self._by_subject.setdefault(id(subject), []).append(added[-1])
                if not foreign:
                    self.universal.append(added[-1])
        return added

    def _registrations(self) -> Iterator[tuple[list[Any], list[Any], Any]]:
        """What each new registration is about, what it consists of, and its template."""
        self._registries.discover()
        for template, key in self._registries.new_templates():
            yield self._with_classes([key]), _parts(template), template
        for lowering, *about in self._registries.new_lowerings():
            yield self._with_classes(list(_flatten(about))), [lowering], None
        for rewrite in self._registries.new_rewrites():
            yield [], [rewrite], None

    def _with_classes(self, subjects: list[Any]) -> list[Any]:
        """A registration for an instance of a type class is indexed under that class."""
        types = self._core.types
        inner = [s.instance_type if type(s) is types.TypeRef else s for s in subjects]
        return [*inner, *(type(s) for s in inner if types.Type in type(s).__mro__)]


def _parts(template: type) -> list[Any]:
    parts: list[Any] = [base for base in template.__mro__ if is_foreign(base)][:1]
    for name, member in vars(template).items():
        if not name.startswith(("__", "_abc_")) and name not in _TEMPLATE_CACHES:
            parts += [name, member.__func__ if isinstance(member, staticmethod) else member]
    return parts


def _flatten(values: Any) -> Iterator[Any]:
    for value in values:
        yield from _flatten(value) if isinstance(value, tuple | list) else [value]
