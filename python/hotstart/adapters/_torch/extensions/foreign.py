"""Tells code that is not torch's, however torch has wrapped it."""

from __future__ import annotations

import functools
import sys
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from hotstart._fingerprint.libraries import STANDARD, library_named

# torch, and what its compiler is written with. Their versions stand for their code.
_TORCHS = frozenset(
    {"filelock", "functorch", "jinja2", "mpmath", "networkx", "numpy", "optree", "sympy"}
    | {"torch", "torchgen", "tqdm", "triton", "typing_extensions"}
)
_DEPTH = 12  # Of wrappers within wrappers.
_DATA = frozenset({bool, float, int, str, type(None)})


@functools.cache
def is_foreign_module(name: object) -> bool:
    package = str(name).partition(".")[0]
    # The last two are the homes of what pybind11 and `namedtuple` make for any module.
    if (
        package in _TORCHS
        or package == "hotstart"
        or package.startswith(("pybind11_", "namedtuple_"))
    ):
        return False
    return package not in sys.stdlib_module_names or library_named(package) != STANDARD


def is_foreign(value: Any, depth: int = _DEPTH) -> bool:
    """Whether it is such code or an object of such a class, or a wrapper or record round one."""
    kind = type(value)
    if kind in _DATA:
        return False
    if kind is FunctionType:
        if _is_foreign_function(value):
            return True
        parts: Any = _captured(value) if value.__closure__ else ()
    elif issubclass(kind, type):
        return is_foreign_module(value.__module__)
    elif is_foreign_module(kind.__module__):
        return True
    elif kind is MethodType:
        parts = (value.__self__, value.__func__)
    elif kind is BuiltinFunctionType:  # As `apply` of an autograd.Function is.
        parts = (value.__self__,)
    elif kind is functools.partial:
        parts = (value.func, *value.args, *value.keywords.values())
    elif kind is classmethod or kind is staticmethod:
        parts = (value.__func__,)
    elif kind is property:
        parts = (value.fget,)
    elif kind.__module__ == "functools":
        parts = (getattr(value, "__wrapped__", None),)
    elif hasattr(kind, "__dataclass_fields__"):
        parts = [getattr(value, name, None) for name in kind.__dataclass_fields__]
    else:
        return False
    return bool(parts and depth) and any(is_foreign(part, depth - 1) for part in parts)


def _is_foreign_function(function: FunctionType) -> bool:
    if (name := function.__globals__.get("__name__")) is not None:
        return is_foreign_module(name)
    # It was made from text. So are hundreds of Inductor's methods, and each graph's `forward`.
    return function.__code__.co_varnames[:1] != ("self",)


def _captured(function: FunctionType) -> list[object]:
    values = []
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:
            continue
    return [value for value in values if value is not function]
