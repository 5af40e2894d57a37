"""The values in vLLM's modules, classes and objects that names lead to from its passes.

Its own functions write these, at a program's request too. Only the attributes count that some of
this code mentions, since the others lead to ports and clocks.

If any mention of a method's name counts, names lead to much of vLLM, and perhaps to a value that
differs in each process. So that is done only if some code other than vLLM's could have set values.
Otherwise they follow from the settings and the host, and a method is followed only if a pass or
another method of its class mentions it.
"""

import enum
import functools
import hashlib
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from hotstart.adapters.kit.code import cells_of, nested
from hotstart.adapters.kit.foreign import is_foreign_module

_PASSES = ("vllm.compilation.passes.", "vllm.env_override.", "vllm.ir.")
# The key has the settings and the variables as vLLM itself describes them.
_DESCRIBED = ("vllm.config.", "vllm.envs.", "vllm.logger.", "vllm.logging_utils.")
# Records of what has run, and the process's ways to its peers and its devices. A name that is
# missing here costs hits, and is never wrong.
_UPKEEP = re.compile(
    r"__file__|_assigned_physical_gpu_ids|_compiled_cache|_init_trace|_nvml\w+|_registration_stack"
    r"|compilation_counter|dump_prefix|match_table|mq_broadcaster|\w*(_ptrs?|_start_time)"
)
_IMPORT = re.compile(
    rb"(?m)(^[ \t]*(from|import) ([\w., ]+ )?|(import_module|__import__|modules)(\.get)?\W+)"
    rb"vllm\b(?!\.entrypoints\.cli)"
)
_WRAPPERS = (classmethod, staticmethod, type(functools.cache(len)))
_PLAIN = (bool, bytes, float, int, str, type(None))


class _Holder(NamedTuple):
    place: str
    unmentioned: dict[str, Any]
    owners: list[str]
    """The classes whose methods act on it."""


def reached_state(foreign_parts: Callable[[object], object]) -> list[object]:
    """A digest of the values, and what `foreign_parts` says of the code that is not vLLM's."""
    search = _Search(foreign_parts, follows_all=_is_used_by_others())
    for name in sorted(name for name in list(sys.modules) if f"{name}.".startswith(_PASSES)):
        for value in list(vars(sys.modules[name]).values()):
            if issubclass(type(value), FunctionType | type) and value.__module__ == name:
                search.add_pass(value)
    return search.finish()


def _is_used_by_others() -> bool:
    """Its own command only starts it. A notebook has no file that would show what it does."""
    for name, module in list(sys.modules.items()):
        if is_foreign_module(name) and not f"{name}.".startswith("vllm."):
            file = getattr(module, "__dict__", {}).get("__file__")
            if _imports_vllm(file) if isinstance(file, str) else name == "__main__":
                return True
    return False


@functools.cache
def _imports_vllm(file: str) -> bool:
    if file.endswith(".so"):
        return False
    try:
        source = Path(file).read_bytes()
    except OSError:
        return True
    return b"vllm" in source and (file.endswith(".pyc") or bool(_IMPORT.search(source)))


class _Search:
    def __init__(self, foreign_parts: Callable[[object], object], *, follows_all: bool) -> None:
        self._foreign_parts = foreign_parts
        self._foreign: list[object] = []
        self._pending: list[tuple[str, Any]] = []
        self._places: dict[int, tuple[str, object]] = {}
        self._holders: list[_Holder] = []
        # The names that any code mentions, that the passes do, and that a class's methods do.
        self._names: set[str] = set()
        self._by_passes = self._names if follows_all else set[str]()
        self._by_class = defaultdict[str, set[str]](set)

    def add_pass(self, value: Any) -> None:
        self._by_class[_name_of(value)].update(n for n in vars(value) if not _UPKEEP.fullmatch(n))
        self._pending.append((_name_of(value), value))

    def finish(self) -> list[object]:
        found = []
        while self._pending:
            for place, value in self._pending:
                found.append((place, self._describe(place, value)))
            self._pending = [row for holder in self._holders for row in self._mentioned(holder)]
        return [hashlib.sha256(ascii(found).encode()).hexdigest(), *self._foreign]

    def _mentioned(self, holder: _Holder) -> Iterator[tuple[str, object]]:
        held = holder.unmentioned
        tables = [self._by_passes, *(self._by_class[owner] for owner in holder.owners)]
        for name in sorted(held):
            is_code = callable(held[name]) or type(held[name]) is classmethod
            if any(name in names for names in tables) or (name in self._names and not is_code):
                yield f"{holder.place}.{name}", held.pop(name)

    def _describe(self, place: str, value: Any) -> object:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if issubclass(kind, enum.Enum) or kind.__name__ in ("OpOverload", "device", "dtype"):
            return str(value)
        if id(value) in self._places:
            return self._places[id(value)][0]
        self._places[id(value)] = place, value
        self._pending += ((f"{place}{step}", each) for step, each in self._parts(place, value))
        name = _name_of(value if issubclass(kind, FunctionType | type) else kind)
        is_code = callable(value) and kind is not MethodType and not name.startswith("vllm.")
        if is_code and (parts := self._foreign_parts(value)):
            self._foreign.append((place, parts))
        return name

    def _parts(self, place: str, value: Any) -> Iterator[tuple[str, object]]:
        kind = type(value)
        if issubclass(kind, dict):
            value = [part for row in list(dict.items(value)) for part in row]
        elif issubclass(kind, set | frozenset):
            value = sorted(value, key=repr)
        if issubclass(type(value), list | tuple):
            yield from ((f"[{n}]", each) for n, each in enumerate(value))
        elif kind in _WRAPPERS or kind is property:
            yield "()", value.fget if kind is property else value.__wrapped__
        elif kind is ContextVar:
            yield ".get()", value.get(None)
        elif kind is MethodType:
            yield from (("()", value.__func__), (".__self__", value.__self__))
        elif kind is FunctionType and _is_searched(value.__globals__.get("__name__")):
            yield from ((f"<{name}>", each) for name, each in cells_of(value).items())
            self._follow(value)
        elif issubclass(kind, ModuleType) and _is_searched(value.__name__):
            self._hold(place, vars(value), [])
        elif issubclass(kind, type) and _is_searched(value.__module__):
            self._hold(place, vars(value), value.__mro__)
            yield from ((f".__bases__[{n}]", each) for n, each in enumerate(value.__bases__))
        elif _is_searched(kind.__module__) or kind in (SimpleNamespace, threading.local):
            self._hold(place, _attributes(value), kind.__mro__)
            yield ".__class__", kind

    def _follow(self, function: FunctionType) -> None:
        module, code = function.__globals__["__name__"], function.__code__
        words = (word for each in nested(code) for word in (*each.co_names, *each.co_consts))
        names = {word for word in words if type(word) is str and not _UPKEEP.fullmatch(word)}
        self._names |= names
        self._by_class[f"{module}.{code.co_qualname.rpartition('.')[0]}"] |= names
        is_pass = f"{module}.".startswith(_PASSES)
        if is_pass:
            self._by_passes |= names - {"__init__"}
        imported = (sys.modules[n] for n in sorted(names) if _is_searched(n) and n in sys.modules)
        for held in (function.__globals__, *map(vars, imported)):
            for name in sorted(held.keys() & names):
                value = held[name]
                self._pending.append((f"{held['__name__']}.{name}", value))
                if issubclass(type(value), type):  # A pass may make one.
                    self._by_class[_name_of(value)] |= names | ({"__init__"} if is_pass else set())

    def _hold(self, place: str, held: Mapping[str, Any], classes: Any) -> None:
        rows = {name: v for name, v in held.items() if callable(v) or not name.startswith("__")}
        self._holders.append(_Holder(place, rows, list(map(_name_of, classes))))


def _attributes(value: object) -> dict[str, Any]:
    members = (row for base in type(value).__mro__ for row in vars(base).items())
    slots = [
        name
        for name, member in members
        if type(member) is MemberDescriptorType and name[:2] != "__"
    ]
    return {name: getattr(value, name, None) for name in slots} | getattr(value, "__dict__", {})


def _name_of(code: Any) -> str:
    return f"{code.__module__}.{code.__qualname__}"


def _is_searched(module: object) -> bool:
    return f"{module}.".startswith("vllm.") and not f"{module}.".startswith(_DESCRIBED)
