"""What a program changed in a compiler before Hotstart was there to see its modules imported.

Those modules are outlined as they are found, and compared with the outline that a new interpreter
gives for them. What differs goes into the key, so a reference that is missing or out of date costs
only the sharing with processes that had Hotstart from their start.
"""

import functools
import hashlib
import json
import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

import hotstart
from hotstart.adapters.kit.code import cells_of, library_named
from hotstart.adapters.kit.process import shared_cache

_DEPTH = 4
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
# No other variable reaches the new interpreter, so a constant that one has set counts as changed.
_PASSED_ON = ("HOME", "LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "PYTHONHOME", "TMPDIR")
_PATIENCE = 300

Outline = dict[str, str]
"""For each place, such as `module.Class.name`, a digest that is the same in every process."""


class EarlierModules:
    """Some modules of one package, as they were when Hotstart first saw them."""

    def __init__(self, package: str, names: list[str]) -> None:
        self._package = package
        self._names = names
        # The package's other modules register things in these.
        self._imports = [name for name in list(sys.modules) if name.partition(".")[0] == package]
        self._outline = outline(names)

    @functools.cached_property
    def changes(self) -> Outline:
        reference = self._reference()
        found = {place: self._outline.get(place, "") for place in self._outline.keys() | reference}
        return {
            place: found[place] for place in sorted(found) if found[place] != reference.get(place)
        }

    def _reference(self) -> Outline:
        key = hotstart.Key(
            f"{self._package}.originals",
            library=library_named(self._package) or sys.modules[self._package].__version__,
            python=sys.implementation.cache_tag,
            imports=sorted(self._imports),
        )
        # It is no compile, and so no miss under `require_hit`.
        if entry := shared_cache().get(key):
            return dict(json.loads(bytes(entry["outline"])))
        variables = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        try:
            text = subprocess.run(
                [sys.executable, "-c", f"import {__name__} as it; it.main()"],
                input=json.dumps([self._imports, self._names]).encode(),
                env=variables | {"PYTHONPATH": os.pathsep.join(sys.path), "HOTSTART_DISABLE": "1"},
                capture_output=True,
                check=True,
                timeout=_PATIENCE,
            ).stdout.splitlines()[-1]
        except (OSError, subprocess.SubprocessError):
            return {}
        shared_cache().put(key, {"outline": text})
        return dict(json.loads(text))


def main() -> None:
    """The new interpreter."""
    imports, names = json.load(sys.stdin)
    for name in imports:
        try:
            __import__(name)
        except Exception:  # Such as a module that the package generates.
            continue
    print("\n" + json.dumps(outline(name for name in names if name in sys.modules)))


def namespaces(module: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Those of a module's own classes, and its own, by their places."""
    name = module.__name__
    homes = (name, name.partition(".")[0])
    for attribute, value in list(vars(module).items()):
        if issubclass(type(value), type) and value.__module__ in homes:
            yield f"{name}.{attribute}", vars(value)
    yield name, vars(module)


def outline(modules: Iterable[str]) -> Outline:
    sketch = _Sketcher()
    found = {}
    for module in map(sys.modules.__getitem__, modules):
        if type(module) is not ModuleType:  # It holds settings, which are in the key as such.
            continue
        for place, names in namespaces(module):
            for name, value in list(names.items()):
                is_pythons = name.startswith("__") and not callable(value)
                is_submodule = sys.modules.get(f"{place}.{name}", names) is value
                if not (is_pythons or is_submodule or name == "_abc_impl"):
                    found[f"{place}.{name}"] = sketch(value, _DEPTH)
    return found


class _Sketcher:
    """Tells a library's own values apart, by their names where they have any. Runs none of them."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[object, str]] = {}

    def __call__(self, value: Any, depth: int) -> str:
        if (known := self._known.get((id(value), depth))) is None:
            text = self._text(value, depth).encode(errors="surrogatepass")
            known = self._known[id(value), depth] = value, hashlib.sha256(text).hexdigest()[:16]
        return known[1]

    def _text(self, value: Any, depth: int) -> str:
        kind = type(value)
        if value is sys.modules or value is sys.path or value is os.environ:
            return "the process's own"
        if kind is str:
            return "a path" if value.startswith("/") and os.path.exists(value) else repr(value)
        if issubclass(kind, type):
            return f"class {value.__module__}.{value.__qualname__}"
        if issubclass(kind, ModuleType | logging.Logger):
            return f"{kind.__name__} {vars(value).get('__name__')}"
        if kind is FunctionType and _is_adapters(value):
            return self._text(value.__wrapped__, depth)  # type: ignore[attr-defined]
        if not depth and issubclass(kind, dict | list | set | frozenset):
            return kind.__name__
        # The order of a registry follows that of imports and of hashes.
        if issubclass(kind, dict):
            items = list(dict.items(value))
            return f"dict {sorted(self(k, depth - 1) + self(v, depth - 1) for k, v in items)}"
        if issubclass(kind, set | frozenset) or (kind is list and any(map(callable, value))):
            return f"{kind.__name__} {sorted(self(item, depth - 1) for item in list(value))}"
        name, parts = _anatomy(value)
        return f"{name} {[self(part, depth - 1) for part in parts] if depth else ''}"


def _is_adapters(function: FunctionType) -> bool:
    home = function.__globals__.get("__name__", "")
    return home.startswith("hotstart.") and hasattr(function, "__wrapped__")


def _anatomy(value: Any) -> tuple[str, Iterable[object]]:
    """A value's name, and its parts."""
    kind = type(value)
    if kind is FunctionType:
        code = value.__code__
        name = f"{value.__globals__.get('__name__')} {code.co_firstlineno} {value.__qualname__}"
        return name, (value.__defaults__, value.__kwdefaults__, *cells_of(value).values())
    if kind in (classmethod, staticmethod, MethodType):
        return kind.__name__, (value.__func__,)
    if kind is property:
        return "property", (value.fget,)
    if kind is functools.partial:
        return "partial", (value.func, value.args, value.keywords)
    if issubclass(kind, tuple | list):
        return kind.__name__, list(value)
    try:
        state = object.__getattribute__(value, "__dict__")
    except AttributeError:  # A number, a dtype, a builtin function.
        return f"{kind.__name__} {_ADDRESS.sub('', repr(value))}", ()
    if callable(value):  # What an operator holds beside its name is filled in as it is used.
        names = [state.get(name) for name in ("__qualname__", "_name", "_qualified_op_name")]
        return f"{kind.__name__} {names}", (state.get("__wrapped__"),)
    return kind.__name__, (state,)
