"""Descriptions of the values that Dynamo saw, which are the same in every process.

Dynamo guards what it reads from an object, so a *glance* at one is enough: its class, and the names
that it has. But it takes a class, and an object whose identity it has guarded, never to change. So
those are described *whole*, with all that they hold. Neither follows a function to its globals,
since Dynamo guards each one that it reads.
"""

import builtins
import contextvars
import functools
import hashlib
import logging
import os
import re
import sys
import weakref
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GenericAlias,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    UnionType,
)
from typing import Any

from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters.kit.code import cells_of, library_named, nested
from hotstart.adapters.kit.foreign import is_foreign, is_foreign_module

PLAIN = frozenset({bool, bytes, complex, float, int, str, type(None), type(...), range})
ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")
MARK = "_dynamo_static_input_type"
UNDESCRIBED = "it depends on an object that cannot be described"

_MOST_OBJECTS = 50_000
_IMMUTABLE_TYPE = 1 << 8
# Python and Dynamo fill these in as they go, or put an address there.
_BOOKKEEPING = frozenset(
    {"__annotations__", "__dict__", "__slotnames__", "__weakref__", "_abc_impl"}
    | {"_torchdynamo_wrapper_id"}
)
_PARTS: dict[type, tuple[str, ...]] = {
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
    MethodType: ("__func__", "__self__"),
    property: ("fget", "fset", "fdel"),
    functools.partial: ("func", "args", "keywords"),
    re.Match: ("re", "string", "regs"),
    re.Pattern: ("pattern", "flags"),
    GenericAlias: ("__origin__", "__args__"),
    UnionType: ("__args__",),
    slice: ("start", "stop", "step"),
}


def digest(description: object) -> bytes:
    text = repr(description).encode(errors="surrogatepass")
    return hashlib.blake2b(text, digest_size=12).digest()


# By ids. To hold on to code would keep all that Dynamo has compiled for it.
_code_digests: dict[int, bytes] = {}


def code_digest(code: CodeType) -> bytes:
    """Of all but its file's name."""
    if id(code) not in _code_digests:
        _code_digests[id(code)] = _digest_of(code)
        weakref.finalize(code, _code_digests.pop, id(code), None).atexit = False
    return _code_digests[id(code)]


def _digest_of(code: CodeType) -> bytes:
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars, code.co_qualname
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    tables = code.co_code, code.co_exceptiontable, code.co_linetable, code.co_firstlineno
    return digest((names, counts, tables, Describer().whole(code.co_consts)))


def globals_named(code: CodeType, namespace: Mapping[str, object]) -> object:
    """No guard says that a name is no global or no builtin, and none is on a builtin's data."""
    names = {name for each in nested(code) for name in each.co_names}
    given = sorted(vars(builtins).keys() & names)
    data = [value for name in given if not callable(value := vars(builtins)[name])]
    return sorted(namespace.keys() & names), given, Describer().whole(data)


def state_of(value: object) -> Mapping[str, Any]:
    """Its attributes, without a call of its own code."""
    try:
        state: Mapping[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return state


class Describer:
    """It numbers objects as it meets them, so descriptions also say which ones are the same."""

    def __init__(self, *known: object) -> None:
        """The `known` objects count by their numbers alone."""
        self.objects = list(known)
        self.numbers = {id(each): number for number, each in enumerate(known)}
        self._glanced = set(self.numbers)
        self._described = set(self.numbers)
        self._storages: dict[int, Any] = {}
        self.earlier_marks: Mapping[int, str | None] = {}
        """By their ids, how tensors were marked before the trace marked them as static."""

    def number(self, value: object) -> int:
        if (number := self.numbers.get(id(value))) is None:
            number = self.numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return number

    def glance(self, value: Any) -> object:
        kind: Any = type(value)
        if kind in PLAIN or kind is tuple or kind is frozenset:
            return kind.__name__
        number = self.number(value)
        if id(value) in self._glanced:
            return number
        self._glanced.add(id(value))
        if kind is FunctionType:
            held = [
                (name, self.glance(each) if callable(each) else self.whole(each))
                for name, each in _attributes(vars(value))
            ]
            return number, self._function(value), held
        if kind is MethodType:
            return number, self.glance(value.__func__), self.glance(value.__self__)
        if kind is BuiltinFunctionType or issubclass(kind, (type, ModuleType, *_torchs_own())):
            return self.whole(value)
        state = state_of(value)
        # A call of a module takes a short cut if it finds no hooks, and guards none of them.
        hooks = [len(v) for k, v in state.items() if "hooks" in str(k) and isinstance(v, dict)]
        return number, self.whole(kind), list(map(str, state)), hooks, _order_of(value)

    def whole(self, value: Any) -> object:
        kind: Any = type(value)
        if kind is int and value in self.numbers:
            return "the address of", self.numbers[value]
        if kind in PLAIN:
            return value
        if kind is tuple:
            return [self.whole(each) for each in value]
        if kind is frozenset:
            return "frozenset", _members(value)
        number = self.number(value)
        if id(value) in self._described:
            return (number,)
        self._described.add(id(value))
        if len(self._described) > _MOST_OBJECTS:
            raise ObstacleError(f"it depends on more than {_MOST_OBJECTS} objects")
        return number, self._content(value, kind)

    def _content(self, value: Any, kind: Any) -> object:
        tensor, operator, packet = _torchs_own()
        if kind is FunctionType:
            # What torch.compile holds beside the function is its own state.
            cells = {} if "_torchdynamo_orig_callable" in vars(value) else cells_of(value)
            return self._function(value), self._all(_attributes(vars(value)), cells.items())
        if kind is CodeType:
            return self._code(value)
        if issubclass(kind, type):
            return self._class(value)
        if issubclass(kind, ModuleType):
            return "module", state_of(value).get("__name__")
        if issubclass(kind, tensor):
            return self._tensor(value)
        if issubclass(kind, operator | packet):
            return kind.__name__, str(value)
        if kind is BuiltinFunctionType:
            home = str(value.__module__).partition(".")[0]
            library = value.__module__ and is_foreign_module(home) and library_named(home)
            owner = value.__self__
            is_bound = issubclass(type(owner), type)
            return value.__module__, value.__qualname__, library, is_bound and self.whole(owner)
        if issubclass(kind, logging.Logger):
            return self.whole(kind), value.name
        if kind is contextvars.ContextVar:
            return kind.__name__
        return self.whole(kind), self._items(value, kind), self._state(value, kind)

    def _items(self, value: Any, kind: Any) -> object:
        if issubclass(kind, dict) or kind is MappingProxyType:
            items = value.items() if kind is MappingProxyType else dict.items(value)
            return self._all(list(items)), _order_of(value)
        if issubclass(kind, set | frozenset):
            return _members(value)
        for base in (list, tuple, deque):
            if issubclass(kind, base):
                return self._all(list(base.__iter__(value)))
        for base in kind.__mro__:
            if base in _PARTS:
                return self._all(getattr(value, name) for name in _PARTS[base])
        if kind.__name__ == "ndarray" and not value.dtype.hasobject:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        # Whatever else is written in C shows its content only so, as a number or a dtype does.
        native = next(base for base in kind.__mro__ if not isinstance(_repr_of(base), FunctionType))
        try:
            return ADDRESS.sub("", _repr_of(native)(value))
        except Exception:
            raise ObstacleError(UNDESCRIBED, kind.__name__) from None

    def _state(self, value: Any, kind: Any) -> object:
        slots = []
        for base in kind.__mro__:
            for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
                if type(slot) is MemberDescriptorType:
                    try:
                        slots.append((name, slot.__get__(value)))
                    except AttributeError:
                        continue
        return self._all(_attributes(state_of(value)), slots)

    def _all(self, *groups: Iterable[object]) -> list[object]:
        return [self.whole(each) for group in groups for each in group]

    def _code(self, code: CodeType) -> bytes:
        for each in nested(code):
            self.number(each)
        return code_digest(code)

    def _function(self, function: FunctionType) -> object:
        namespace, code = function.__globals__, function.__code__
        home = namespace.get("__name__")
        is_modules = getattr(sys.modules.get(str(home)), "__dict__", None) is namespace
        # Which of its globals torch has set depends on what was a hit.
        named = is_foreign_module(home) and (globals_named(code, namespace), _hints(function))
        names = function.__name__, function.__qualname__, function.__module__, function.__doc__
        defaults = function.__defaults__, *(function.__kwdefaults__ or {}).items()
        scope = home, is_modules, self.number(namespace), named
        return scope, names, self._code(code), self.whole(defaults)

    def _class(self, cls: Any) -> object:
        name = cls.__module__, cls.__qualname__
        if cls.__flags__ & _IMMUTABLE_TYPE:
            return name
        members = _attributes(vars(cls))
        if not is_foreign_module(cls.__module__) and "<" not in cls.__qualname__:
            members = [(key, _unless_torchs(each)) for key, each in members]
        return name, self._all((type(cls), *cls.__bases__), members), _hints(cls)

    def _tensor(self, tensor: Any) -> object:
        """Without its sizes, of which a guard says which ones count."""
        torch = sys.modules["torch"]
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.is_nested:
            raise ObstacleError("it is given a tensor of a subclass", type(tensor).__name__)
        if tensor.layout != torch.strided or not torch._C._has_storage(tensor):
            raise ObstacleError("it is given a tensor that is sparse or has no storage")
        attributes = dict(vars(tensor))
        mark = self.earlier_marks.get(id(tensor), attributes.pop(MARK, None))
        # Whether two views overlap depends on their sizes, dynamic or not.
        first = self._storages.setdefault(torch._C._storage_id(tensor), tensor)
        views = () if first is tensor else (first, tensor)
        storage = [(self.number(x), x.shape, x.stride(), x.storage_offset()) for x in views]
        return (
            self.whole(type(tensor)),
            (tensor.dtype, tensor.device, tensor.dim(), torch._C._dispatch_keys(tensor).raw_repr()),
            (tensor.requires_grad, tensor.retains_grad, type(tensor.grad_fn).__name__),
            (storage, tensor._is_view(), tensor.is_inference(), mark),
            [(k, self.whole(v) if "dynamo" in k else None) for k, v in attributes.items()],
        )


@functools.cache
def _torchs_own() -> tuple[Any, Any, Any]:
    torch = sys.modules["torch"]
    return torch.Tensor, torch._ops.OperatorBase, torch._ops.OpOverloadPacket


def _attributes(state: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return [item for item in list(state.items()) if item[0] not in _BOOKKEEPING]


def _hints(owner: Any) -> str:
    """Its annotations as text, since they lead to many classes that the trace never came to."""
    try:
        hints = vars(owner).get("__annotations__") if isinstance(owner, type) else None
        hints = owner.__annotations__ if type(owner) is FunctionType else hints
        return ADDRESS.sub("", repr(hints or {}))
    except Exception:  # They are evaluated on demand, since Python 3.14.
        return ""


def _order_of(value: Any) -> object:
    """An OrderedDict has one of its own, beside that of the dict below it."""
    if not issubclass(type(value), OrderedDict):
        return None
    places = {id(key): place for place, key in enumerate(dict.keys(value))}
    order = [places.get(id(key)) for key in OrderedDict.keys(value)]
    return None if order == list(range(len(order))) else order


def _members(items: Iterable[object]) -> list[bytes]:
    """A set's. Their order counts unless it differs by chance between processes."""
    members = list(items)
    digests = [digest(Describer().whole(each)) for each in members]
    return digests if all(map(has_fixed_hash, members)) else sorted(digests)


def has_fixed_hash(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(has_fixed_hash, value))
    if type(value) in (str, bytes):
        return os.environ.get("PYTHONHASHSEED", "").isdigit() and not sys.flags.ignore_environment
    # The hashes of `...` and of a NaN are their addresses.
    return type(value) in PLAIN and value is not ... and value == value


def _repr_of(kind: type) -> Any:
    return next(vars(base)["__repr__"] for base in kind.__mro__ if "__repr__" in vars(base))


def _unless_torchs(member: Any) -> object:
    """A member of a class of torch's or Python's. Their versions stand for their code."""
    if type(member) in PLAIN or is_foreign(member):
        return member
    if type(member) is FunctionType:
        return member.__code__.co_qualname, member.__code__.co_firstlineno
    return type(member).__name__
