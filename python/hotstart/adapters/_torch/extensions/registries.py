"""Foreign code in the tables of torch's compiler.

No table is named here. Each container that one of the compiler's modules holds is searched, so a
table that a later release adds is searched too.
"""

import functools
import itertools
import sys
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from hotstart.adapters.kit.foreign import is_foreign
from hotstart.adapters.kit.searches import Read, Searches

_COMPILER = tuple(
    f"torch.{name}."
    for name in (
        *("_decomp", "_functorch", "_higher_order_ops", "_inductor", "_meta_registrations"),
        *("_prims", "_prims_common", "_refs", "_subclasses"),
    )
)
# These build, load and keep what was generated. Nothing in them decides a graph's code.
_AFTER_LOWERING = tuple(
    f"torch._inductor.{name}."
    for name in ("async_compile", "codecache", "compile_worker", "cpp_builder", "runtime")
)
_DEPTH = 4  # A list of passes, one's patterns by operator, and the list for an operator.
_CONTAINERS = (dict, defaultdict, OrderedDict, list, tuple, set)
_TABLES = ("HigherOrderOperator", "PatternMatcherPass")
_CHOICES = "__torchinductor_choices"


class Registration(NamedTuple):
    table: str
    key: object
    value: object
    is_traced_away: bool = False
    """Whether it runs only during the trace, and all that it does is then in the graph's text."""


def compiler_modules() -> list[tuple[str, Any]]:
    """In the order in which their imports ended, so each comes before those that import it."""
    return _compilers_in(sys.modules)


@Searches
def _compilers_in(modules: object, read: Read) -> Iterator[tuple[str, Any]]:
    return (item for item in read(modules).items() if is_compilers(item[0]))


@functools.cache
def is_compilers(name: str) -> bool:
    return f"{name}.".startswith(_COMPILER) and not f"{name}.".startswith(_AFTER_LOWERING)


class Registries:
    def __init__(self) -> None:
        self._tables_in = Searches(_tables_in)
        self._entries_in = Searches(lambda table, read: _entries(table, None, _DEPTH, read))
        self._held_in = Searches(lambda holder, read: _entries(holder, None, _DEPTH + 1, read))
        self._latest: dict[tuple[int, str], list[object]] = {}

    def given(self, name: str, table: object) -> Iterator[Registration]:
        """For a table that may not last. Only a thread's latest of each name is held."""
        holder = self._latest.setdefault((threading.get_ident(), name), [None])
        holder[0] = table
        for key, value in self._held_in(holder):
            yield Registration(name, key, value)

    def registered(self) -> Iterator[Registration]:
        config_module = sys.modules["torch.utils._config_module"].ConfigModule
        seen: set[int] = set()
        for name, module in compiler_modules():
            if isinstance(module, config_module):
                for setting, entry in module._config.items():
                    if (value := _value_of(entry)) is not None:
                        yield from _foreign_entries(f"{name}.{setting}", value)
                continue
            for attribute, table in self._tables_in(module):
                if id(table) not in seen:
                    seen.add(id(table))
                    for key, value in self._entries_in(table):
                        yield Registration(f"{name}.{attribute}", key, value)
        # These two are held by objects. Inductor makes the first from a setting, if that is set.
        virtualized = sys.modules.get("torch._inductor.virtualized")
        if virtualized and not sys.modules["torch._inductor.config"].inductor_choices_class:
            yield from _foreign_entries("choices", vars(virtualized.threadlocal).get(_CHOICES))
        if api := sys.modules.get("torch.distributed.tensor._api"):
            dispatcher = api.DTensor._op_dispatcher
            for holder in (dispatcher, dispatcher.sharding_propagator):
                for key, value in self._entries_in(vars(holder)):
                    yield Registration("DTensor", key, value)


def _foreign_entries(table: str, value: object) -> Iterator[Registration]:
    """For a small table, which is searched anew."""
    for entry in _entries(value, None, _DEPTH, lambda container: container):
        yield Registration(table, *entry)


def python_kernels(operator: Any, read: Read) -> Iterator[tuple[object, object]]:
    """Those that Python's dispatcher finds before it asks the one in C++."""
    for kernels in (operator.py_kernels, operator.python_key_table, operator.functorch_table):
        for key, kernel in read(kernels).items():
            if is_foreign(kernel):
                yield operator, (str(key), kernel)


def _tables_in(module: object, read: Read) -> Iterator[tuple[str, object]]:
    for attribute, value in read(vars(module)).items():
        if _is_table(value) and attribute[:2] != "__":
            yield attribute, value


def _entries(value: Any, key: object, depth: int, read: Read) -> Iterator[tuple[object, object]]:
    """Each has the innermost key above it. A place in a list depends on what torch has loaded."""
    if not _is_table(value):
        if is_foreign(value):
            yield key, value
    elif hasattr(value, "patterns"):
        yield from _entries(value.patterns, key, depth, read)
    elif not isinstance(value, _CONTAINERS):
        yield from python_kernels(value, read)
    elif depth > 0:
        copy = read(value)
        items = copy.items() if isinstance(copy, dict) else zip(itertools.repeat(key), copy)
        for inner_key, item in items:
            yield from _entries(item, inner_key, depth - 1, read)


def _is_table(value: object) -> bool:
    kind: Any = type(value)
    return _is_table_type(kind)


@functools.lru_cache(maxsize=4096)
def _is_table_type(kind: Any) -> bool:
    return kind in _CONTAINERS or any(base.__name__ in _TABLES for base in kind.__mro__)


def _value_of(setting: Any) -> object:
    """What the user has set, without the copy and the warning that reading it can cost."""
    value = setting.user_override
    value = value.get() if isinstance(value, ContextVar) else value
    return None if type(value) is object else value  # That stands for "not set".
