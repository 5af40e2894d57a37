"""The modules that a compile used, from the code that it ran.

A module's constants are read without a call, so a package counts with all its loaded modules.
"""

import contextlib
import functools
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from hotstart._fingerprint.kept import MEMOIZED
from hotstart._fingerprint.libraries import is_installed, is_standard
from hotstart._fingerprint.scopes import globals_of, package_of
from hotstart._observer.inputs import text_of
from hotstart._observer.operations import imported_names

Namespace = Mapping[str, Any]

IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "zipimport")
_FROM_IMPORT = re.compile(r"from (\w+)[\w.]* import (\([^)]*\)|.*)")


@functools.cache
def is_counted_standard(module: object) -> bool:
    """What the import system does has conditions of its own."""
    return is_standard(module) and not str(module).startswith(IMPORTERS)


def is_library(package: str) -> bool:
    return is_installed(globals_of(sys.modules.get(package)))


def values_named(code: CodeType, namespace: Namespace) -> Iterator[object]:
    """The globals that it names, and what it may name in those that are modules or classes."""
    scopes, seen = [namespace], {id(namespace)}
    for scope in scopes:
        for name in scope.keys() & code.co_names:
            yield (value := scope.get(name))
            if issubclass(type(value), ModuleType | type) and id(value) not in seen:
                seen.add(id(value))
                scopes.append(vars(value) if issubclass(type(value), type) else globals_of(value))


def values_imported(code: CodeType) -> Iterator[object]:
    """The same for the loaded modules that it imports."""
    for module in filter(None, map(sys.modules.get, imported_names(code))):
        yield from values_named(code, globals_of(module))


def packages_named(code: CodeType, values: Iterable[object]) -> Iterator[str]:
    """`values` are those that the code names."""
    yield from (name for name in code.co_names if name in sys.modules and is_library(name))
    for value in values:
        kind = type(value)
        if issubclass(kind, ModuleType):
            yield package_of(globals_of(value))
        else:
            is_code = kind is FunctionType or kind in MEMOIZED or issubclass(kind, type)
            yield str(getattr(value if is_code else kind, "__module__", "")).partition(".")[0]
    # A constant does not say where it came from.
    for package, names in _imported_by(code.co_filename).items():
        if "*" in names or not names.isdisjoint(code.co_names):
            yield package


@functools.lru_cache(maxsize=4096)
def _imported_by(file: str) -> dict[str, set[str]]:
    rows = _FROM_IMPORT.findall(text_of(file))
    found: dict[str, set[str]] = {}
    for package, names in rows:
        found.setdefault(package, set()).update(re.findall(r"[\w*]+", names))
    return found


def loaded_from(packages: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Their modules' names and files."""
    wanted = set(packages)
    for name, module in sys.modules.copy().items():
        if name.partition(".")[0] in wanted:
            namespace = globals_of(module)
            if namespace.get("__name__") == name and isinstance(namespace.get("__file__"), str):
                yield name, namespace["__file__"]


@functools.cache
def process_start() -> int:
    """By the wall clock, to the end of the kernel's tick. Zero if it cannot be known."""
    with contextlib.suppress(OSError), open("/proc/self/stat", "rb") as file:
        ticks = int(file.read().rpartition(b")")[2].split()[19]) + 1
        since_boot = ticks * 10**9 // os.sysconf("SC_CLK_TCK")
        return time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME) + since_boot
    return 0
