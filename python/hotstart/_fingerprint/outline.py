"""Digests of what a library's modules hold, which are the same in every process.

A fingerprint follows all that code reaches, and must understand it. An outline only tells one of a
library's own values from another, by name where it has one, and a few levels deep. So it is quick
enough for all of torch's compiler, and never fails.
"""

import functools
import hashlib
import logging
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from types import FunctionType, MethodType, ModuleType
from typing import Any

from hotstart._fingerprint.scopes import cells_of

_DEPTH = 4
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_ENVIRONMENT = re.compile(rf"/[^\s:=]*/(site|dist)-packages|{re.escape(sys.prefix)}")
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


def outline(modules: Iterable[object]) -> Outline:
    sketch = Sketcher()
    return {
        f"{place}.{name}": sketch(value)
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


class Sketcher:
    """Gives one value's digest. It remembers them, so it serves only while nothing changes."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[object, str]] = {}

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
            return repr(_ENVIRONMENT.sub("", value) if "/" in value else value)
        if kind is int and 1 << 40 < value < 1 << 48 and value % 8 == 0 and _is_uneven(value):
            return "an address"  # As `id` gives it.
        if value is sys.modules or value is sys.path or value is os.environ:
            return "the process's own"
        if issubclass(kind, type):
            return f"class {value.__module__}.{value.__qualname__}"
        if issubclass(kind, ModuleType | logging.Logger):
            return f"{kind.__name__} {vars(value).get('__name__')}"
        if kind is FunctionType and _is_adapters(value):
            return self._text(value.__wrapped__, depth)
        if not depth and issubclass(kind, _CONTAINERS):
            return kind.__name__
        # The order of a registry follows that of imports and of hashes.
        if issubclass(kind, dict):
            items = list(dict.items(value))
            return f"dict {sorted(self(k, depth - 1) + self(v, depth - 1) for k, v in items)}"
        if issubclass(kind, set | frozenset) or (kind is list and any(map(callable, value))):
            return f"{kind.__name__} {sorted(self(item, depth - 1) for item in list(value))}"
        name, parts = _anatomy(value)
        return f"{name} {[self(part, depth - 1) for part in parts] if depth else ''}"


def _is_uneven(number: int) -> bool:
    return number % 10**6 != 0 and number % (1 << 20) != 0


def _is_adapters(function: FunctionType) -> bool:
    home = function.__globals__.get("__name__", "")
    return home.startswith("hotstart.") and hasattr(function, "__wrapped__")


def _anatomy(value: Any) -> tuple[str, Iterable[object]]:
    """A value's name, and its parts."""
    kind = type(value)
    if kind is FunctionType:
        home, line = value.__globals__.get("__name__"), value.__code__.co_firstlineno
        parts = (value.__defaults__, value.__kwdefaults__, *cells_of(value).values())
        return f"{home} {line} {value.__qualname__}", parts
    if kind in (classmethod, staticmethod, MethodType):
        return kind.__name__, (value.__func__,)
    if kind is property:
        return "property", (value.fget,)
    if kind is functools.partial:
        return "partial", (value.func, value.args, value.keywords)
    if kind is ContextVar:
        return value.name, (value.get(None),)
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
    except AttributeError:  # A number, a dtype, a builtin function.
        return f"{kind.__name__} {_ADDRESS.sub('', repr(value))}", ()
    if callable(value):  # What an operator holds beside its name is filled in as it is used.
        names = [state.get(name) for name in ("__qualname__", "_name", "_qualified_op_name")]
        return f"{kind.__name__} {names}", (state.get("__wrapped__"),)
    return kind.__name__, (state,)
