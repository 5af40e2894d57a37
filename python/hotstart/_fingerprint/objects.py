"""The state of an object that is neither code nor a built-in container."""

import contextlib
import copyreg
import enum
import functools
import io
import types
from typing import Any

from hotstart._fingerprint.shared_state import CONTENTS, INERT, NoStateError
from hotstart._fingerprint.wrappers import (
    IfPossible,
    IfRead,
    added_attributes,
    by_likely_author,
    state_of_wrapper,
    wrapped_by,
)
from hotstart._native import Key

_SHARED = INERT | CONTENTS.keys()

_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    types.MethodWrapperType: ("__name__", "__self__"),
    types.ClassMethodDescriptorType: ("__name__", "__objclass__"),
    types.GetSetDescriptorType: ("__name__", "__objclass__"),
    types.MemberDescriptorType: ("__name__", "__objclass__"),
    property: ("fget", "fset", "fdel", "__doc__"),
    functools.cached_property: ("func",),
    functools.partialmethod: ("func", "args", "keywords"),
    functools.singledispatchmethod: ("dispatcher",),
    enum.Enum: ("_name_", "_value_"),
}

# Their pickle is only their name.
_TYPING = {"typing.NewType", "typing.TypeAliasType", "typing.TypeVar"}
_TYPING_PARTS = ("__name__", "__bound__", "__constraints__", "__supertype__", "__value__")


def state_of(value: Any, *, is_own: bool) -> object:
    """Simpler values that, with its class, say all about `value`. Raises NoStateError."""
    kind = type(value)
    lineage = _lineage(kind)
    if hasattr(kind, "__hotstart_key__"):
        return value.__hotstart_key__()
    for base in kind.__mro__:
        if base in _PARTS:
            parts = tuple(getattr(value, part) for part in _PARTS[base])
            return (parts, _of_member(value)) if base is enum.Enum else parts
    if not is_own and (wrapped := wrapped_by(value, lineage)) is not None:
        return wrapped, state_of_wrapper(value, lineage)
    if lineage & _TYPING:
        return IfPossible([_if_defined(value, part) for part in _TYPING_PARTS])
    if "_thread._local" in lineage:
        return vars(value), _slots(value)
    if "_contextvars.ContextVar" in lineage:
        with contextlib.suppress(LookupError):
            return value.get()
        return None
    if isinstance(value, io.StringIO | io.BytesIO):
        return None if value.closed else value.getvalue()
    if shared := [base for base in kind.__mro__ if _name_of(base) in _SHARED]:
        contents = CONTENTS.get(_name_of(shared[0]))
        own = added_attributes(value, shared[0].__mro__) if is_own else None
        return contents and (contents(value), IfRead(_settings_of(value))), own
    if "_ctypes._CData" in lineage and "_wrapper" in getattr(value, "__dict__", ()):
        return bytes(value)  # It lies in the shared memory of `multiprocessing`.
    if "hotstart.Entry" in lineage:
        return [(name, value.mode(name), value[name]) for name in sorted(value)]
    if "hotstart" in lineage:
        return _key_digest(value)
    if "torch.Tensor" in lineage:  # Its pickle holds its storage's address.
        layout = str(value.dtype), str(value.device), tuple(value.shape), value.requires_grad
        return layout, value.tolist(), by_likely_author(vars(value))
    if "ctypes.CDLL" in lineage or lineage & {"ctypes.c_void_p", "ctypes.c_char_p"}:
        raise NoStateError
    if isinstance(value, memoryview):
        return value.format, value.shape, value.tobytes()
    if isinstance(value, types.MappingProxyType):
        return dict(value)
    if isinstance(value, set | frozenset):  # A subclass pickles its items in their hashes' order.
        return frozenset(value), getattr(value, "__dict__", None)
    recipe = _pickled(value)
    return (recipe, getattr(value, "__dict__", None)) if is_own and type(recipe) is str else recipe


def is_shared(kind: type) -> bool:
    """Whether other threads or processes decide what its objects hold."""
    return any(_name_of(base) in CONTENTS for base in kind.__mro__ if base.__name__ != "Logger")


def _slots(value: object) -> list[tuple[str, object]]:
    members = (item for cls in type(value).__mro__ for item in vars(cls).items())
    names = (name for name, member in members if type(member) is types.MemberDescriptorType)
    return [(name, _if_defined(value, name)) for name in names]


def _settings_of(shared: object) -> dict[str, object]:
    """Such as a queue's `maxsize` and a logger's `name`."""
    attributes = dict(getattr(shared, "__dict__", ())).items()
    return {n.lstrip("_"): each for n, each in attributes if type(each) in (bool, float, int, str)}


def _of_member(member: enum.Enum) -> dict[str, object]:
    """Its attributes, but for those that `enum` keeps there."""
    return {n: each for n, each in vars(member).copy().items() if not n[0] == n[-1] == "_"}


def _if_defined(value: object, part: str) -> object:
    try:
        return getattr(value, part)
    except (AttributeError, NameError):  # Some are evaluated on demand.
        return None


def _lineage(kind: type) -> frozenset[str]:
    """The packages and full names of a class and its bases, to know it without importing it."""
    names = list(map(_name_of, kind.__mro__))
    return frozenset(names + [name.partition(".")[0] for name in names])


def _name_of(cls: type) -> str:
    return f"{str(cls.__module__).partition('.')[0]}.{cls.__name__}"


def _key_digest(value: object) -> object:
    """What a File, a Key or `host()` would put in a key."""
    if isinstance(value, Key):
        return value.digest
    try:
        return Key("fingerprint", value=value).digest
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
