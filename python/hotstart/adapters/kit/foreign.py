"""Tells code that is neither torch's nor Triton's, however they have wrapped it."""

import contextlib
import contextvars
import functools
import sys
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from hotstart.adapters.kit.code import is_standard
from hotstart.adapters.kit.scoped import set_variable

# torch, and what its compiler is written with. Their versions stand for their code.
_TORCHS = frozenset(
    {"filelock", "functorch", "jinja2", "mpmath", "networkx", "numpy", "optree", "sympy"}
    | {"torch", "torchgen", "tqdm", "triton", "typing_extensions"}
)
_NANOBINDS_FUNCTIONS = ("nb_func", "nb_method")
_DATA = frozenset({bool, float, int, str, type(None)})

# By their ids, the values that are known to lead to no foreign code.
_cleared = contextvars.ContextVar[dict[int, object] | None]("hotstart.torch.cleared", default=None)


def one_search() -> contextlib.AbstractContextManager[None]:
    """No code changes within it, so what many of torch's wrappers share is looked at once."""
    return set_variable(_cleared, {})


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
    return not is_standard(package)


def is_foreign(value: Any) -> bool:
    """Whether it is such code or an object of such a class, or a wrapper or record round one."""
    if type(value) is FunctionType and value.__closure__ is None:  # Most are.
        return _is_foreign_function(value)
    cleared = _cleared.get()
    if cleared is None:
        cleared = {}
    pending = [value]
    for each in pending:
        kind: Any = type(each)
        if kind in _DATA or id(each) in cleared:
            continue
        cleared[id(each)] = each
        if kind is FunctionType:
            if _is_foreign_function(each):
                break
            for cell in each.__closure__ or ():
                try:
                    pending.append(cell.cell_contents)
                except ValueError:
                    continue
        elif issubclass(kind, type) or kind.__name__ in _NANOBINDS_FUNCTIONS:
            if is_foreign_module(each.__module__):
                break
        elif _has_foreign_objects(kind):
            break
        elif parts_of := _opener(kind):
            pending += parts_of(each)
    else:
        return False
    for each in pending:
        cleared.pop(id(each), None)
    return True


def is_mock(kind: type) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(kind, mock.NonCallableMock)


@functools.lru_cache(maxsize=4096)
def _has_foreign_objects(kind: Any) -> bool:
    return is_foreign_module(kind.__module__) or is_mock(kind)


@functools.lru_cache(maxsize=4096)
def _opener(kind: Any) -> Callable[[Any], Iterable[object]] | None:
    """What gives the parts of a wrapper or a record of this class."""
    if kind is MethodType:
        return lambda method: (method.__self__, method.__func__)
    if kind is BuiltinFunctionType:  # As `apply` of an autograd.Function is.
        return lambda builtin: (builtin.__self__,)
    if kind is functools.partial:
        return lambda partial: (partial.func, *partial.args, *partial.keywords.values())
    if kind is classmethod or kind is staticmethod:
        return lambda descriptor: (descriptor.__func__,)
    if kind is property:
        return lambda descriptor: (descriptor.fget,)
    if kind.__module__ == "functools":
        return lambda wrapper: (getattr(wrapper, "__wrapped__", None),)
    if hasattr(kind, "__dataclass_fields__"):
        return lambda record: [getattr(record, name, None) for name in kind.__dataclass_fields__]
    return None


def _is_foreign_function(function: FunctionType) -> bool:
    if (name := function.__globals__.get("__name__")) is not None:
        return is_foreign_module(name)
    # It was made from text. So are hundreds of Inductor's methods, and each graph's `forward`.
    return function.__code__.co_varnames[:1] != ("self",)
