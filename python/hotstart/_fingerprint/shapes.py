"""What an outline sees of one value: a label that is the same in every process, and its parts."""

import contextlib
import ctypes
import functools
import gc
import hashlib
import logging
import operator
import os
import re
import sys
import threading
from collections import OrderedDict, defaultdict, deque
from contextvars import ContextVar
from types import FunctionType, MappingProxyType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from hotstart._fingerprint.chance import InAnyOrder, as_held, set_by_chance
from hotstart._fingerprint.graphs import Shape
from hotstart._fingerprint.scopes import cells_of

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_ENVIRONMENT = re.compile(rf"/[^\s:=]*/(site|dist)-packages|{re.escape(sys.prefix)}")
_PLAIN = (bool, bytes, float, int, str, type(None))
_CONTAINERS = (dict, list, set, frozenset)
# What their kernels and operators hold, but for a name and a function, is filled in by use.
_COMPILERS = frozenset({"jax", "jaxlib", "numba", "torch", "triton"})
_NAMES = ("__qualname__", "__name__", "_name", "_qualified_op_name")


def is_added_by_python(name: str, value: object) -> bool:
    """To a module or a class."""
    return name == "_abc_impl" or (name.startswith("__") and not callable(value))


def shape_of(value: Any, *, opens_classes: bool = True) -> Shape:
    kind = type(value)
    if kind is str:
        text = _ADDRESS.sub("", value) if " at 0x" in value else value
        return Shape(repr(_portable(text) if "/" in text else text))
    if kind is int and 1 << 40 < value < 1 << 48 and value % 8 == 0 and _is_uneven(value):
        return Shape("an address")  # As `id` gives it.
    try:
        if kind in _PLAIN:
            return Shape(repr(value))
        if issubclass(kind, type):
            name = f"class {value.__module__}.{value.__qualname__}"
            is_open = opens_classes and _package_of(value) not in sys.stdlib_module_names
            return _of_class(name, value) if is_open and _is_pythons(value) else Shape(name)
        return _of_the_process(value) or _of_code(value) or _of_object(value)
    except Exception:  # Such as from a `repr`.
        return Shape(kind.__qualname__)


def _of_the_process(value: Any) -> Shape | None:
    kind = type(value)
    if value is sys.modules or value is sys.path or value is os.environ:
        return Shape("the process's own")
    if issubclass(kind, ModuleType | logging.Logger):
        return Shape(f"{kind.__name__} {vars(value).get('__name__')}")
    if kind is dict and "__spec__" in value:
        return Shape(f"the globals of {value.get('__name__')}")
    # All that Numba has compiled so far, which a stencil or a ufunc refers to.
    if _package_of(kind) == "numba" and any(b.__name__ == "BaseContext" for b in kind.__mro__):
        return Shape(kind.__name__)
    return None


def _of_code(value: Any) -> Shape | None:
    kind = type(value)
    if kind is FunctionType:
        home = str(value.__globals__.get("__name__"))
        if home.startswith("hotstart.") and hasattr(value, "__wrapped__"):
            return shape_of(value.__wrapped__)
        name = f"{home} {value.__code__.co_firstlineno} {value.__qualname__}"
        if not value.__closure__ and home.partition(".")[0] in sys.stdlib_module_names:
            return Shape(name)  # Any library may mark it, as torch does `Enum.__new__`.
        parts = (value.__defaults__, value.__kwdefaults__, vars(value) or None)
        return Shape(name, (*parts, *cells_of(value).values()))
    if kind in (classmethod, staticmethod, MethodType):
        name = f"{kind.__name__} {getattr(value, '__qualname__', '')}"
        return Shape(name, (value.__func__, getattr(value, "__self__", None)))
    if kind is property:
        return Shape(f"property {getattr(value.fget, '__qualname__', '')}", (value.fget,))
    if kind is functools.partial:
        return Shape("partial", (value.func, value.args, value.keywords))
    if callable(value) and _package_of(kind) in _COMPILERS:
        state = _attributes(value) or {}
        if any(names := list(map(state.get, _NAMES))):
            return Shape(f"{kind.__name__} {names}", (state.get("__wrapped__"),))
    return None


def _of_object(value: Any) -> Shape:
    kind = type(value)
    if kind is InAnyOrder:
        label, parts, _ = _contents(value.table) or _of_object(vars(value.table))
        rows = list(zip(parts[::2], parts[1::2], strict=True)) if label == "dict" else parts
        return Shape(label, rows, is_ordered=False)
    contents = _contents(value)
    if contents and not _is_pythons(kind):
        return contents
    state = _attributes(value)
    slots = _slots_of(kind)
    if not contents and state is None and not slots:
        # A number, a dtype, a builtin function.
        return Shape(f"{kind.__name__} {_ADDRESS.sub('', repr(value))}")
    attributes = list((state or {}).items())
    for slot in slots:
        with contextlib.suppress(AttributeError):
            attributes.append((slot.__name__, slot.__get__(value)))
    packages = set(map(_package_of, kind.__mro__))
    own = [part for name, each in attributes for part in (name, as_held(packages, name, each))]
    label, parts, is_ordered = contents or Shape("")
    return Shape(
        f"{kind.__name__} {label}", (kind, own, parts if is_ordered else InAnyOrder(parts))
    )


def _contents(value: Any) -> Shape | None:
    """What it holds other than as attributes. A subclass's own methods might load things."""
    kind = type(value)
    if kind is MappingProxyType:
        return Shape("proxy", gc.get_referents(value))
    if issubclass(kind, dict):
        items = list(
            OrderedDict.items(value) if issubclass(kind, OrderedDict) else dict.items(value)
        )
        if kind is defaultdict:  # To read a key that it lacks adds an empty value.
            items = [(k, v) for k, v in items if type(v) not in _CONTAINERS or v]
        return Shape("dict", [part for item in items for part in item])
    for base in (tuple, list, set, frozenset, deque):
        if issubclass(kind, base):
            items = list(base.__iter__(value))
            return Shape(base.__name__, items, is_ordered=base not in (set, frozenset))
    for plain in (int, str, float, bytes):
        if issubclass(kind, plain):
            return Shape(plain.__repr__(value))
    if kind is ContextVar:
        return Shape(kind.__name__, (value.get(None),))  # Its name may hold an address.
    if issubclass(kind, threading.local):
        return Shape("local", (vars(value),))
    if issubclass(kind, os.PathLike):
        return Shape("path", (os.fspath(value),))
    return _of_array(value)


def _of_array(value: Any) -> Shape | None:
    bases = {base.__name__ for base in type(value).__mro__}
    if "ndarray" in bases:
        if value.dtype.hasobject:
            return Shape(f"objects {value.shape}", list(value.flat))
        layout, content = (value.dtype, value.shape), value.tobytes()
    elif "TensorBase" in bases:
        # No operator is called, which a trace that is under way would record.
        storage = value.untyped_storage().cpu()
        layout = (value.dtype, (value.shape, value.stride(), value.storage_offset()))
        content = ctypes.string_at(storage.data_ptr(), storage.nbytes() * bool(storage.data_ptr()))
    else:
        return None
    return Shape(f"{layout} {hashlib.sha256(content).hexdigest()}")


def _attributes(value: object) -> dict[str, Any] | None:
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except AttributeError:
        return None


def _slots_of(kind: type) -> list[Any]:
    held = (vars(base) for base in kind.__mro__ if "__slots__" in vars(base))
    return [each for names in held for each in names.values() if type(each) is MemberDescriptorType]


# By the id of a class: it, all that it holds, a digest of their names and labels, and its members
# that may have parts.
_classes: dict[int, tuple[type, list[object], str, list[object]]] = {}


def _of_class(name: str, kind: type) -> Shape:
    held = dict(vars(kind))
    known = _classes.get(id(kind))
    if not (
        known and len(known[1]) == len(held) and all(map(operator.is_, known[1], held.values()))
    ):
        names = sorted(held.keys() - set_by_chance(kind.__module__))
        rows = {n: held[n] for n in names if not is_added_by_python(n, held[n])}
        fixed = {n: v for n, v in rows.items() if type(v) in (*_PLAIN, FunctionType)}
        text = f"{list(rows)} {[(n, shape_of(v).label) for n, v in fixed.items()]}"
        packages = [_package_of(kind)]
        members = [as_held(packages, n, v) for n, v in rows.items() if type(v) not in _PLAIN]
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
        known = _classes[id(kind)] = kind, list(held.values()), digest, members
    return Shape(f"{name} {known[2]}", [*kind.__bases__, *filter(_has_parts, known[3])])


def _has_parts(member: Any) -> bool:
    """Most methods have none, and are many."""
    return type(member) is not FunctionType or bool(
        member.__defaults__ or member.__closure__ or member.__kwdefaults__ or vars(member)
    )


def _is_pythons(kind: type) -> bool:
    return bool(kind.__flags__ & 1 << 9)  # Py_TPFLAGS_HEAPTYPE.


def _package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _portable(text: str) -> str:
    """Without the places of the environment, and of this host's home and temporary files."""
    text = _ENVIRONMENT.sub("<environment>", text)
    for name, default in (("TMPDIR", "/tmp"), ("HOME", "/root")):
        if f"{text}/".startswith(f"{(place := os.environ.get(name, default).rstrip('/'))}/"):
            return f"<{name}>{text.removeprefix(place)}"
    return text


def _is_uneven(number: int) -> bool:
    return number % 10**6 != 0 and number % (1 << 20) != 0
