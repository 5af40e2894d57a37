"""Digests of what a library's modules hold, which are the same in every process.

A fingerprint follows all that code reaches, and must understand it. An outline only tells one of a
library's own values from another, by name where it has one, and a few levels deep. So it is quick
enough for all of torch's compiler, and never fails.
"""

import functools
import hashlib
import logging
import operator
import os
import re
import sys
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from types import FunctionType, MethodType, ModuleType
from typing import Any

from hotstart._fingerprint.scopes import cells_of

_DEPTH = 4
# Below that depth, data still counts if it is a tree with fewer objects than this. Tables, texts
# and numbers are not counted, so there may be any number of them.
_MANY = 500
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_ENVIRONMENT = re.compile(rf"/[^\s:=]*/(site|dist)-packages|{re.escape(sys.prefix)}")
_IS_PYTHONS_CLASS = 1 << 9  # Py_TPFLAGS_HEAPTYPE.
_BY_CHANCE = re.compile(
    r"(\w+)(?:: [^=\n]+)? = .*\b"
    r"(?:u?rand\w*|getpid|uuid[14]|now|time(?:_ns)?|monotonic|perf_counter)\("
)
_PLAIN = (bool, bytes, float, int, str, type(None))
_CONTAINERS = (dict, list, set, frozenset)

Outline = dict[str, str]
"""A digest for each place, such as `module.Class.name`."""


def namespaces(module: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Those of a module's own classes, and its own, by their places."""
    name = module.__name__
    homes = (name, name.partition(".")[0])
    for attribute, value in list(vars(module).items()):
        if issubclass(type(value), type) and value.__module__ in homes:
            yield f"{name}.{attribute}", vars(value)
    yield name, vars(module)


def outline(modules: Iterable[object], *, is_loose: bool = False) -> Outline:
    sketch = Sketcher(is_loose=is_loose)
    return {
        f"{place}.{name}": sketch.at(place)(value)
        for module in modules
        for place, names in namespaces(module)
        for name, value in list(names.items())
        if is_outlined(place, name, value)
    }


def is_outlined(place: str, name: str, value: object) -> bool:
    """Not so what Python itself adds to a module or a class."""
    is_pythons = name == "_abc_impl" or (name.startswith("__") and not callable(value))
    is_submodule = issubclass(type(value), ModuleType) and f"{place}.{name}" in sys.modules
    return not (is_pythons or is_submodule)


@functools.lru_cache(maxsize=4096)
def set_by_chance(module: str) -> frozenset[str]:
    """The names that get their values from the clock or from randomness."""
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    if not (file and file.endswith(".py") and os.path.isfile(file)):
        return frozenset()
    with open(file, errors="replace") as source:
        return frozenset(match[1] for line in source if (match := _BY_CHANCE.match(line.lstrip())))


class Sketcher:
    """Gives one value's digest. It remembers them, and so gives each as it first saw it."""

    def __init__(self, *, is_loose: bool = False) -> None:
        """If loose, a class counts by its name alone, and a list of functions in any order."""
        self._is_loose = is_loose
        self._known: dict[tuple[int, int], tuple[object, str]] = {}
        self._counted: dict[int, tuple[object, int]] = {}
        self._by_package: dict[str, Sketcher] = {}
        self._shallow, self._package = self, ""

    def at(self, place: str) -> "Sketcher":
        """For what a module or class holds. It follows that package's own data to any depth.

        Not so another package's objects, such as a compiler's, which differ in each process there.
        """
        package = re.split("[.:]", place)[0]
        if package not in self._by_package:
            deep = self._by_package[package] = Sketcher(is_loose=self._is_loose)
            deep._shallow, deep._package = self, package
        return self._by_package[package]

    def __call__(self, value: Any, depth: int = _DEPTH) -> str:
        if (known := self._known.get((id(value), depth))) is None:
            try:
                text = self._text(value, depth).encode(errors="surrogatepass")
            except Exception:  # From a `repr`.
                text = type(value).__qualname__.encode()
            known = self._known[id(value), depth] = value, hashlib.sha256(text).hexdigest()[:16]
        return known[1]

    def _text(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind is str:
            return repr(_portable(value) if "/" in value else value)
        if kind is int and 1 << 40 < value < 1 << 48 and value % 8 == 0 and _is_uneven(value):
            return "an address"  # As `id` gives it.
        if value is sys.modules or value is sys.path or value is os.environ:
            return "the process's own"
        if issubclass(kind, type):
            return f"class {value.__module__}.{value.__qualname__} {self._in_class(value, depth)}"
        if issubclass(kind, ModuleType | logging.Logger):
            return f"{kind.__name__} {vars(value).get('__name__')}"
        if kind is dict and "__spec__" in value:
            return f"the globals of {value.get('__name__')}"
        if kind is FunctionType and _is_adapters(value):
            return self._text(value.__wrapped__, depth)
        home = str(kind.__module__).partition(".")[0]
        if self._package and home != self._package and home not in sys.stdlib_module_names:
            return self._shallow(value, depth)
        goes_on = depth > 0 or (
            self._package and not callable(value) and self._objects_in(value) < _MANY
        )
        if not goes_on and issubclass(kind, _CONTAINERS):
            return kind.__name__
        below = max(depth - 1, 0)
        if issubclass(kind, OrderedDict):
            rows = list(OrderedDict.items(value))
            return f"ordered {[self(k, below) + self(v, below) for k, v in rows]}"
        # The order of a registry follows that of imports and of hashes.
        if issubclass(kind, dict):
            items = list(dict.items(value))
            if kind is defaultdict:  # To read a key that it lacks adds an empty value.
                items = [(k, v) for k, v in items if type(v) not in _CONTAINERS or v]
            return f"dict {sorted(self(k, below) + self(v, below) for k, v in items)}"
        if issubclass(kind, set | frozenset) or (
            goes_on and kind in (list, tuple) and self._is_registry(value, depth)
        ):
            return f"{kind.__name__} {sorted(self(item, below) for item in list(value))}"
        name, parts = _anatomy(value)
        return f"{name} {[self(part, below) for part in parts] if goes_on else ''}"

    def _objects_in(self, value: Any) -> int:
        """A cycle has many. Code and modules count by their names there, and so end a branch."""
        kind = type(value)
        if kind in _PLAIN or callable(value) or issubclass(kind, ModuleType | logging.Logger):
            return 0
        if id(value) not in self._counted:
            self._counted[id(value)] = value, _MANY
            parts: Iterable[object]
            if issubclass(kind, dict):
                count, parts = 0, [*dict.keys(value), *dict.values(value)]
            elif issubclass(kind, (*_CONTAINERS, tuple)):
                count, parts = 0, list(value)
            else:
                count, parts = 1, _anatomy(value)[1]
            for part in parts:
                if (count := count + self._objects_in(part)) >= _MANY:
                    break
            self._counted[id(value)] = value, count
        return self._counted[id(value)][1]

    def _is_registry(self, items: Sequence[object], depth: int) -> bool:
        if self._is_loose:
            return type(items) is list and any(map(callable, items))
        has_order = any(issubclass(type(each), _PLAIN) or callable(each) for each in items)
        return depth < _DEPTH - 1 and not has_order

    def _in_class(self, kind: type, depth: int) -> list[object]:
        """For one that is held directly, or as an object's class or a function's default."""
        if self._is_loose or depth < _DEPTH - 2:
            return []
        return [self._own_to(base) for base in kind.__mro__ if base.__flags__ & _IS_PYTHONS_CLASS]

    def _own_to(self, kind: type) -> str:
        if (known := self._known.get((id(kind), -1))) is None:
            code, data = _members(kind)
            text = f"{code} {[self(value, 2) for value in data]}"
            known = self._known[id(kind), -1] = kind, hashlib.sha256(text.encode()).hexdigest()[:16]
        return known[1]


# By the id of a class: it, all that it holds, and the two results of `_members`.
_classes: dict[int, tuple[type, list[object], str, list[object]]] = {}


def _members(kind: type) -> tuple[str, list[object]]:
    """A digest of a class's names and of all in it that cannot change in place, and the rest."""
    held = dict(vars(kind))
    known = _classes.get(id(kind))
    if not (
        known and len(known[1]) == len(held) and all(map(operator.is_, known[1], held.values()))
    ):
        sketch = Sketcher(is_loose=True)
        names = sorted(held.keys() - set_by_chance(kind.__module__))
        rows = [(name, held[name]) for name in names if is_outlined("", name, held[name])]
        code = " ".join(f"{name}={sketch(value, 0)}" for name, value in rows)
        data = [value for _, value in rows if _can_change(value)]
        digest = hashlib.sha256(code.encode()).hexdigest()[:16]
        known = _classes[id(kind)] = kind, list(held.values()), digest, data
    return known[2], known[3]


def _can_change(value: object) -> bool:
    kind = type(value)
    return not (callable(value) or hasattr(kind, "__get__") or issubclass(kind, _PLAIN))


def _portable(text: str) -> str:
    """Without the places of the environment, and of this host's home and temporary files."""
    text = _ENVIRONMENT.sub("<environment>", text)
    for name, default in (("TMPDIR", "/tmp"), ("HOME", "/root")):
        if f"{text}/".startswith(f"{(place := os.environ.get(name, default).rstrip('/'))}/"):
            return f"<{name}>{text.removeprefix(place)}"
    return text


def _is_uneven(number: int) -> bool:
    return number % 10**6 != 0 and number % (1 << 20) != 0


def _is_adapters(function: FunctionType) -> bool:
    home = function.__globals__.get("__name__", "")
    return home.startswith("hotstart.") and hasattr(function, "__wrapped__")


def _anatomy(value: Any) -> tuple[str, Iterable[object]]:
    """A value's name, and its parts."""
    kind: Any = type(value)
    if kind is FunctionType:
        home, line = value.__globals__.get("__name__"), value.__code__.co_firstlineno
        parts = (value.__defaults__, value.__kwdefaults__, *cells_of(value).values())
        return f"{home} {line} {value.__qualname__}", parts
    if kind in (classmethod, staticmethod, MethodType):
        return f"{kind.__name__} {getattr(value, '__qualname__', '')}", (value.__func__,)
    if kind is property:
        return f"property {getattr(value.fget, '__qualname__', '')}", (value.fget,)
    if kind is functools.partial:
        return "partial", (value.func, value.args, value.keywords)
    if kind is ContextVar:
        return kind.__name__, (value.get(None),)  # Its name may hold an address.
    if issubclass(kind, threading.local):
        return kind.__name__, (vars(value),)
    if issubclass(kind, tuple | list):
        return kind.__name__, list(value)
    if issubclass(kind, os.PathLike):
        return "path", (os.fspath(value),)
    if kind.__name__ == "ndarray" and not value.dtype.hasobject:
        return f"{value.dtype} {value.shape}", (hashlib.sha256(value.tobytes()).digest(),)
    try:
        state = object.__getattribute__(value, "__dict__")
    except AttributeError:
        if kind.__repr__ is object.__repr__ and hasattr(kind, "__slots__"):
            return kind.__name__, (kind, object.__getstate__(value))
        # A number, a dtype, a builtin function.
        return f"{kind.__name__} {_ADDRESS.sub('', repr(value))}", ()
    names = [
        state.get(name) for name in ("__qualname__", "__name__", "_name", "_qualified_op_name")
    ]
    if callable(value) and any(names):  # What else an operator holds is filled in as it is used.
        return f"{kind.__name__} {names}", (state.get("__wrapped__"),)
    return kind.__name__, (kind, state)
