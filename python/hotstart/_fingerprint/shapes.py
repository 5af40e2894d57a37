"""What an outline sees of one value: a label that is the same in every process, and its parts."""

import _abc  # type: ignore[import-not-found]
import contextlib
import copyreg
import enum
import functools
import hashlib
import logging
import operator
import os
import re
import sys
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from hotstart._fingerprint.chance import (
    ONLY_KEEP_WORK,
    InAnyOrder,
    as_held,
    is_id,
    is_kept_work,
    without_addresses,
)
from hotstart._fingerprint.contents import CONTAINERS, PLAIN, contents_of
from hotstart._fingerprint.graphs import Shape
from hotstart._fingerprint.kept import MEMOIZED, kept_by
from hotstart._fingerprint.libraries import is_standard
from hotstart._fingerprint.scopes import cells_of, globals_of, package_of
from hotstart._fingerprint.upkeep import added_reducers, is_listed, is_upkeep

_ENVIRONMENT = re.compile(rf"/[^\s:=]*/(site|dist)-packages|{re.escape(sys.prefix)}")
# What their kernels and operators hold, but for a name and a function, is filled in by use.
_COMPILERS = frozenset({"jax", "jaxlib", "numba", "torch", "triton"})
_VALUES = PLAIN | {CodeType, InAnyOrder, MethodType, complex, frozenset, range, tuple}
_NAMES = ("__qualname__", "__name__", "_name", "_qualified_op_name")
_PLAIN_BY_PYTHON = re.compile("__(cached|doc|file|firstlineno|module|name|package|qualname)__")


class Classes(enum.Enum):
    """How much of a class counts."""

    NAME = enum.auto()
    MEMBERS = enum.auto()
    SUBCLASSES = enum.auto()
    """Its members too."""


def is_added_by_python(name: str, value: object) -> bool:
    """To a module or a class."""
    if not (name.startswith("__") and name.endswith("__")):
        return name == "_abc_impl"
    return bool(_PLAIN_BY_PYTHON.match(name)) if type(value) in PLAIN else not callable(value)


def has_identity(value: object) -> bool:
    """Whether code may rely on its being another object than an equal one."""
    return type(value) not in _VALUES


def is_fixed(kind: type) -> bool:
    """Whether nothing can be assigned in that class."""
    is_immutable, is_on_heap = kind.__flags__ & 1 << 8, kind.__flags__ & 1 << 9
    return bool(not is_on_heap or (is_immutable and is_standard(kind.__module__)))


def shape_of(value: Any, classes: Classes = Classes.MEMBERS) -> Shape:
    kind = type(value)
    if kind is str:
        text = without_addresses(value) if " at 0x" in value else value
        return Shape(repr(_portable(text) if "/" in text else text))
    if kind is int:
        return Shape("an address" if is_id(value) else hex(value))
    if kind in PLAIN:
        return Shape(repr(value))
    try:
        if kind in CONTAINERS:
            return _of_the_process(value) or contents_of(value)
        if issubclass(kind, type):
            name = f"class {value.__module__}.{value.__qualname__}"
            if classes is Classes.NAME or is_fixed(value):
                return Shape(name)
            return _of_class(name, value, with_subclasses=classes is Classes.SUBCLASSES)
        return _of_the_process(value) or _of_code(value) or _of_object(value)
    except Exception:  # It cannot be read, and so is like no other.
        return Shape(f"unreadable {kind.__qualname__} {os.urandom(8).hex()}")


def _of_the_process(value: Any) -> Shape | None:
    kind = type(value)
    if value is sys.modules or value is sys.path or value is os.environ:
        return Shape("the process's own")
    if value is copyreg.dispatch_table:
        return Shape("reducers", added_reducers(value))
    if issubclass(kind, ModuleType):
        name = globals_of(value).get("__name__")
        is_imported = "__file__" in globals_of(value) or name in sys.modules
        return Shape(f"module {name}") if is_imported or kind is not ModuleType else None
    if issubclass(kind, logging.Logger):
        own = value.name, value.level, value.disabled, value.manager.disable
        added = [row for row in vars(value).items() if type(row[1]) in PLAIN]
        return Shape(f"logger {own} {added}", (value.parent,))
    if kind is dict and value.get("__spec__") is not None:
        return Shape(f"the globals of {value.get('__name__')}")
    # All that Numba has compiled so far, which a stencil or a ufunc refers to.
    if _package_of(kind) == "numba" and any(b.__name__ == "BaseContext" for b in kind.__mro__):
        return Shape(kind.__name__)
    return None


def _of_code(value: Any) -> Shape | None:
    kind = type(value)
    if kind is FunctionType:
        return _of_function(value)
    if kind is CodeType:
        return Shape(f"code {value.co_code.hex()} {value.co_names}", value.co_consts)
    if kind in (classmethod, staticmethod, MethodType):
        return Shape(kind.__name__, (value.__func__, getattr(value, "__self__", None)))
    if kind is BuiltinFunctionType and type(value.__self__) is ModuleType:
        module = value.__self__.__name__
        return Shape(f"built-in {module}.{value.__name__}") if is_standard(module) else None
    if kind is property:
        return Shape("property", (value.fget,))
    if kind is functools.partial:
        attributes = tuple(_attributes(value).items())
        return Shape("partial", (value.func, value.args, value.keywords, attributes))
    if kind in MEMOIZED:
        kept = [row[:2] for row in kept_by(value).values()]
        home = _home_of(value.__wrapped__)
        if home in ONLY_KEEP_WORK or is_standard(home):  # But for a setting that is read once.
            kept = [
                (key, result) for key, result in kept if type(result) in PLAIN and _is_empty(key)
            ]
        return Shape("memoized", (value.__wrapped__, InAnyOrder(kept)))
    if callable(value) and _package_of(kind) in _COMPILERS:
        state = _attributes(value)
        if any(names := list(map(state.get, _NAMES))):
            return Shape(f"{kind.__name__} {names}", (state.get("__wrapped__"),))
    return None


def _of_function(function: FunctionType) -> Shape:
    home, code = str(function.__globals__.get("__name__")), function.__code__
    if home.startswith("hotstart.") and hasattr(function, "__wrapped__"):
        return shape_of(function.__wrapped__)
    source = f"{code.co_filename.rpartition('/')[2]} {code.co_firstlineno} {code.co_qualname}"
    has_file = code.co_filename.endswith(".py") or code.co_filename.startswith("<frozen")
    name = f"{home} {function.__qualname__} {source if has_file else ''}"
    # A generated one has no file that stands for its code, and lambdas may share a line.
    is_named = has_file and code.co_name != "<lambda>"
    parts = (function.__defaults__, function.__kwdefaults__, _marks_of(function))
    cells = (v for n, v in cells_of(function).items() if not is_listed(_home_of(function), n))
    return Shape(name, (None if is_named else code, *parts, *cells))


def _marks_of(function: FunctionType) -> dict[str, object] | None:
    """Any library may mark a standard function, as torch does `Enum.__new__`."""
    if not vars(function) or (not function.__closure__ and is_standard(_home_of(function))):
        return None
    return vars(function)


def _of_object(value: Any) -> Shape:
    kind = type(value)
    if kind is InAnyOrder:
        is_table = issubclass(type(value.table), CONTAINERS)
        label, parts, _ = contents_of(value.table if is_table else _attributes(value.table))
        rows = list(zip(parts[::2], parts[1::2], strict=True)) if label == "dict" else parts
        return Shape(label, rows, is_ordered=False)
    attributes = list(_attributes(value).items())
    for slot in _slots_of(kind):
        with contextlib.suppress(AttributeError):
            attributes.append((slot.__name__, slot.__get__(value)))
    label, parts, is_ordered = contents_of(value)
    if label == "path":
        attributes = []  # They are filled in by use.
    packages = set(map(_package_of, kind.__mro__))
    counted = (row for row in attributes if not is_kept_work(kind, *row))
    own = tuple(part for name, each in counted for part in (name, as_held(packages, name, each)))
    return Shape(label, (kind, own, tuple(parts) if is_ordered else InAnyOrder(parts)))


def _attributes(value: object) -> dict[str, Any]:
    """It does not run a `__dict__` that is a property."""
    for base in type(value).__mro__:
        getter: Any = vars(base).get("__dict__")
        if type(getter) in (GetSetDescriptorType, MemberDescriptorType):
            return dict(getter.__get__(value))
    return {}


def _slots_of(kind: type) -> list[Any]:
    held = (vars(base) for base in kind.__mro__ if "__slots__" in vars(base))
    return [each for names in held for each in names.values() if type(each) is MemberDescriptorType]


# By the id of a class: it, all that it holds, a digest of their names and labels, and its members
# that may have parts.
_classes: dict[int, tuple[type, list[object], str, list[object]]] = {}


def _of_class(name: str, kind: type, *, with_subclasses: bool) -> Shape:
    held = dict(vars(kind))
    known = _classes.get(id(kind))
    if not (
        known and len(known[1]) == len(held) and all(map(operator.is_, known[1], held.values()))
    ):
        names = sorted(held)
        rows = {n: held[n] for n in names if not is_added_by_python(n, held[n])}
        packages = [_package_of(kind)]
        rows = {n: v for n, v in rows.items() if not is_upkeep(packages[0], n, v)}
        rows = {n: as_held(packages, n, v) for n, v in rows.items()}
        fixed = {n: v for n, v in rows.items() if type(v) in (*PLAIN, FunctionType)}
        text = f"{list(rows)} {[(n, shape_of(v).label) for n, v in fixed.items()]}"
        members = [v for v in rows.values() if type(v) not in PLAIN]
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
        known = _classes[id(kind)] = kind, list(held.values()), digest, members
    parts = [type(kind), *kind.__bases__, *filter(_has_parts, known[3])]
    if is_standard(kind.__module__):  # Each import adds to those below.
        return Shape(f"{name} {known[2]}", parts)
    if "_abc_impl" in held:  # Those that were given to its `register`.
        parts.append(InAnyOrder([each() for each in _abc._get_dump(kind)[0]]))
    if with_subclasses:
        parts.append(tuple(type.__subclasses__(kind)))
    return Shape(f"{name} {known[2]}", parts)


def _has_parts(member: Any) -> bool:
    """Most methods have none, and are many."""
    return type(member) is not FunctionType or bool(
        member.__defaults__ or member.__closure__ or member.__kwdefaults__ or _marks_of(member)
    )


def _package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _is_empty(arguments: Any) -> bool:
    return all(issubclass(type(each), tuple | list) and not each for each in arguments)


def _home_of(function: Any) -> str:
    return package_of(function.__globals__) if type(function) is FunctionType else ""


def _portable(text: str) -> str:
    """Without the places of the environment, and of this host's home and temporary files."""
    text = _ENVIRONMENT.sub(_as_environment, text)
    for name, default in (("TMPDIR", "/tmp"), ("HOME", "/root")):
        if f"{text}/".startswith(f"{(place := os.environ.get(name, default).rstrip('/'))}/"):
            return f"<{name}>{text.removeprefix(place)}"
    return text


def _as_environment(match: re.Match[str]) -> str:
    is_own = match[0] == sys.prefix or any(map(match[0].endswith, filter(None, map(str, sys.path))))
    return "<environment>" if is_own else match[0]
