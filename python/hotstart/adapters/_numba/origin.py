"""Tells Numba's own code, which its version stands for, from that of users and libraries."""

import functools
import sys
from types import FunctionType
from typing import Any

from hotstart.adapters.kit.code import cells_of, is_standard

FOUNDATION = ("numba", "llvmlite", "numpy")
"""The packages whose versions are in every key."""


def is_foreign(value: Any) -> bool:
    """Whether a function, class or callable comes from outside Numba and what it builds on."""
    kind = type(value)
    if kind is FunctionType:
        return is_foreign_module(value.__globals__.get("__name__"))
    if not callable(value):
        return False
    numpy = sys.modules["numpy"]
    if kind is numpy.ufunc:
        return vars(numpy).get(value.__name__) is not value
    return is_foreign_module(getattr(value, "__module__", None) or "builtins")


@functools.cache
def is_foreign_module(name: object) -> bool:
    package = str(name).partition(".")[0]
    return is_test(name) if package in FOUNDATION else not is_standard(package)


def is_test(module: object) -> bool:
    """The tests that those packages ship use them as any program does."""
    package, *rest = str(module).split(".")
    return package in FOUNDATION and "tests" in rest


def with_closures(parts: list[Any]) -> list[Any]:
    """Numba wraps much of what it is given in a closure of its own."""
    found = list(parts)
    for part in parts:
        if type(part) is FunctionType and part.__closure__:
            found += cells_of(part).values()
    return found
