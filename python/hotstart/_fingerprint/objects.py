"""The state of an object that is neither code nor a built-in container."""

import copyreg
import enum
import functools
import io
import types
from collections.abc import Iterable
from typing import Any

from hotstart._fingerprint.shared_state import CONTENTS, INERT, NoStateError

_SHARED = INERT | CONTENTS.keys()

_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.MethodWrapperType: ("__name__", "__self__"),
    types.ClassMethodDescriptorType: ("__name__", "__objclass__"),
    types.GetSetDescriptorType: ("__name__", "__objclass__"),
    types.MemberDescriptorType: ("__name__", "__objclass__"),
    property: ("fget", "fset", "fdel"),
    functools.cached_property: ("func",),
    functools.partialmethod: ("func", "args", "keywords"),
    functools.singledispatchmethod: ("dispatcher",),
    enum.Enum: ("_name_", "_value_"),
}


# The attributes that hold a decorator's arguments. The others hold what it has compiled so far.
_OPTIONS = {
    "numba.Dispatcher": ("targetoptions",),
    "triton.Autotuner": ("configs", "keys"),
    "triton.Heuristics": ("values",),
    "triton.JITFunction": (
        "debug",
        "do_not_specialize",
        "do_not_specialize_on_alignment",
        "noinline",
    ),
}


_WRAPPING = frozenset({*functools.WRAPPER_ASSIGNMENTS, "__wrapped__", "cache_parameters"})


def state_of(value: Any, *, is_own: bool) -> object:
    """Simpler values that, with its class, say all about `value`. Raises NoStateError."""
    kind = type(value)
    lineage = _lineage(kind)
    if hasattr(kind, "__hotstart_key__"):
        return value.__hotstart_key__()
    for base in kind.__mro__:
        if base in _PARTS:
            parts = tuple(getattr(value, part) for part in _PARTS[base])
            return (parts, _public(vars(value))) if base is enum.Enum else parts
    if (
        not is_own
        and "functools.partial" not in lineage
        and (wrapped := _wrapped(value, lineage)) is not None
    ):
        attributes = _added_attributes(value, kind.__mro__)
        if not lineage & {"functools._lru_cache_wrapper", "hotstart.CachedFunction"}:
            attributes = _public(attributes)  # The library may have added the others.
        return wrapped, _options(value, lineage), attributes
    if "_thread._local" in lineage:
        return vars(value)
    if "_contextvars.ContextVar" in lineage:
        return value.get() if _has_value(value) else None
    if isinstance(value, io.StringIO | io.BytesIO):
        return None if value.closed else value.getvalue()
    if shared := [base for base in kind.__mro__ if _name_of(base) in _SHARED]:
        contents = CONTENTS.get(_name_of(shared[0]))
        own = _added_attributes(value, shared[0].__mro__) if is_own else None
        return contents and contents(value), own
    if "_ctypes._CData" in lineage and "_wrapper" in getattr(value, "__dict__", ()):
        return bytes(value)  # It lies in the shared memory of `multiprocessing`.
    if "hotstart.Entry" in lineage:
        return [(name, value.mode(name), value[name]) for name in sorted(value)]
    if "hotstart" in lineage:
        return _key_digest(value)
    if "torch.Tensor" in lineage:  # Its pickle holds its storage's address.
        return str(value.dtype), str(value.device), tuple(value.shape), value.tolist()
    if "ctypes.CDLL" in lineage or lineage & {"ctypes.c_void_p", "ctypes.c_char_p"}:
        raise NoStateError
    if isinstance(value, memoryview):
        return value.format, value.shape, value.tobytes()
    if isinstance(value, types.MappingProxyType):
        return dict(value)
    if isinstance(value, set | frozenset):  # A subclass pickles its items in their hashes' order.
        return frozenset(value), getattr(value, "__dict__", None)
    return _pickled(value)


def is_shared(kind: type) -> bool:
    """Whether other threads or processes decide what its objects hold."""
    return any(_name_of(base) in CONTENTS for base in kind.__mro__ if base.__name__ != "Logger")


def attributes_of_wrapper(function: types.FunctionType) -> dict[str, object]:
    """What the user has set on a function that a library made."""
    return _public(vars(function))


def _added_attributes(value: object, classes: Iterable[type]) -> dict[str, object]:
    """Those that are not the business of these classes, whose code never names them."""
    attributes = dict(getattr(value, "__dict__", ()))
    theirs = _WRAPPING.union(*map(_names_in, classes))
    return {name: each for name, each in attributes.items() if name not in theirs}


@functools.lru_cache(maxsize=256)
def _names_in(cls: type) -> frozenset[str]:
    members = vars(cls).copy()
    codes = [each.__code__ for each in members.values() if type(each) is types.FunctionType]
    return frozenset(members).union(*(code.co_names for code in codes))


def _public(attributes: dict[str, object]) -> dict[str, object]:
    return {
        name: each
        for name, each in attributes.copy().items()
        if not name.startswith("_") and not callable(each)
    }


def _lineage(kind: type) -> frozenset[str]:
    """The packages and full names of a class and its bases, to know it without importing it."""
    names = list(map(_name_of, kind.__mro__))
    return frozenset(names + [name.partition(".")[0] for name in names])


def _name_of(cls: type) -> str:
    return f"{str(cls.__module__).partition('.')[0]}.{cls.__name__}"


def _wrapped(value: object, lineage: frozenset[str]) -> object:
    """The function that a library's decorator was applied to."""
    name = "fn" if "triton.KernelInterface" in lineage else "__wrapped__"
    try:
        return object.__getattribute__(value, name)
    except AttributeError:
        return None


def _options(decorated: Any, lineage: frozenset[str]) -> list[object]:
    """What a compiler's decorator was given beside the function."""
    if "jaxlib.PjitFunction" in lineage and hasattr(decorated, "_jit_info"):
        # By their text, since a sharding holds devices. The rest says where the function stands.
        given = decorated._jit_info._asdict()
        return [repr(value) for name, value in given.items() if not name.startswith("fun_")]
    kinds = sorted(lineage & _OPTIONS.keys())
    return [getattr(decorated, name, None) for kind in kinds for name in _OPTIONS[kind]]


def _has_value(variable: Any) -> bool:
    try:
        variable.get()
    except LookupError:
        return False
    return True


def _key_digest(value: object) -> object:
    """What a File, a Key or `host()` would put in a key."""
    import hotstart

    package: Any = hotstart
    if isinstance(value, package.Key):
        return value.digest
    try:
        return package.Key("fingerprint", value=value).digest
    except TypeError:
        raise NoStateError from None


def _pickled(value: object) -> object:
    """What pickle would rebuild `value` from."""
    reduce = copyreg.dispatch_table.get(type(value))
    try:
        recipe: Any = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception as error:
        raise NoStateError from error
    if isinstance(recipe, str):  # The name of a global.
        return recipe
    return (*recipe[:3], *(tuple(items or ()) for items in recipe[3:5]))
