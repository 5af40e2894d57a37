"""What an object holds other than as attributes.

Only native code is asked, since a class's own methods might load or make things.
"""

import contextlib
import ctypes
import gc
import hashlib
import io
import mmap
import re
import threading
import weakref
from collections import OrderedDict, defaultdict, deque
from contextvars import ContextVar
from pathlib import PurePath
from types import FunctionType, WrapperDescriptorType
from typing import Any

from hotstart._fingerprint.chance import is_id, without_addresses
from hotstart._fingerprint.graphs import Shape
from hotstart._fingerprint.libraries import is_standard

PLAIN = frozenset({bool, bytes, float, int, str, type(None)})
CONTAINERS = (dict, list, set, frozenset, tuple)
# So many plain items are data, and are digested in one piece.
_BULK = 2000


def contents_of(value: Any) -> Shape:
    kind = type(value)
    if issubclass(kind, dict):
        return _of_table(value)
    for base in (tuple, list, set, frozenset, deque):
        if issubclass(kind, base):
            label = f"deque {value.maxlen}" if base is deque else base.__name__
            return _of_items(label, list(base.__iter__(value)), base not in (set, frozenset))
    if kind is ContextVar:  # Its name may hold an address.
        with contextlib.suppress(LookupError):
            return Shape("variable", (value.get(),))
        return Shape("variable")
    if issubclass(kind, weakref.ref):
        return Shape("reference", (weakref.ref.__call__(value),))
    if issubclass(kind, threading.local):
        return Shape("local", (threading.local.__getattribute__(value, "__dict__"),))
    if issubclass(kind, PurePath):
        return Shape("path", (PurePath.__str__(value),))
    if kind in weakref.ProxyTypes:
        with contextlib.suppress(ReferenceError):
            return Shape("reference", (value.__sizeof__.__self__,))
        return Shape("reference")
    if issubclass(kind, BaseException):
        return Shape("exception", value.args)
    if kind is re.Pattern:
        return Shape(f"pattern {value.flags}", (value.pattern,))
    if kind in (io.StringIO, io.BytesIO) and not value.closed:
        return Shape("stream", (value.getvalue(),))
    bases: dict[str, Any] = {base.__name__: base for base in kind.__mro__}
    if "ndarray" in bases:
        return _of_array(bases["ndarray"].view(value, bases["ndarray"]))
    if "TensorBase" in bases:
        return _of_tensor(value)
    # The bytes of NumPy's scalars have padding, and those of ctypes' functions are an address.
    return _of_native(value, has_content=bases.keys().isdisjoint({"generic", "CFuncPtr"}))


def _of_table(table: Any) -> Shape:
    kind = type(table)
    items = list(OrderedDict.items(table) if issubclass(kind, OrderedDict) else dict.items(table))
    if issubclass(kind, defaultdict):
        items.append((None, vars(defaultdict)["default_factory"].__get__(table)))
    return _of_items("dict", [part for item in items for part in item], True)


def _of_items(label: str, items: list[object], is_ordered: bool) -> Shape:
    is_by_id = bool(items) and type(items[0]) is int and is_id(items[0])
    if len(items) < _BULK or is_by_id or not PLAIN.issuperset(map(type, items)):
        return Shape(label, items, is_ordered)
    return Shape(
        f"{label} {_digest(ascii(items if is_ordered else sorted(map(repr, items))).encode())}"
    )


def _of_array(array: Any) -> Shape:
    layout = f"{array.dtype} {array.shape} {array.strides}"
    owner = array
    while getattr(owner, "base", None) is not None:
        owner = owner.base
    if type(owner) is mmap.mmap and owner.closed:
        return Shape(layout)
    # A broadcast may stand for far more than memory holds.
    array = array[tuple(slice(None if step else 1) for step in array.strides) or ...]
    if array.dtype.hasobject:
        return Shape(layout, array.ravel().tolist())
    return Shape(f"{layout} {_digest(array.ravel('K').view('u1'))}")


def _of_tensor(tensor: Any) -> Shape:
    """No operator is called, which a trace that is under way would record."""
    layout = f"{tensor.dtype} {tensor.shape} {tensor.stride()} {tensor.storage_offset()}"
    if (storage := tensor.untyped_storage()).device.type == "meta":
        return Shape(layout)
    storage = storage.cpu()
    size = storage.nbytes() if storage.data_ptr() else 0
    return Shape(f"{layout} {_digest((ctypes.c_char * size).from_address(storage.data_ptr()))}")


def _of_native(value: Any, *, has_content: bool) -> Shape:
    """Such as a number, a dtype, a builtin method, an exception or a structure of ctypes."""
    kind = type(value)
    shows = (vars(base).get("__repr__") for base in kind.__mro__[:-1])
    show = next((each for each in shows if type(each) is WrapperDescriptorType), None)
    label = without_addresses(show(value)) if show else ""
    if has_content and type(getattr(kind, "__buffer__", None)) is not FunctionType:
        with contextlib.suppress(BufferError, TypeError, ValueError):
            label += _digest(memoryview(value).tobytes())
    # What a stream refers to is its buffers, and what another package's object does, its caches.
    is_open = is_standard(kind.__module__) and not (
        kind.__dictoffset__ or issubclass(kind, io.IOBase)
    )
    return Shape(label, gc.get_referents(value) if is_open else ())


def _digest(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()
