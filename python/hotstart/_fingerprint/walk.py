"""Hashes values, and follows functions to all that they can read.

Every value goes into the hash as a tag and length-prefixed parts, so two different values never
give the same bytes. A value with an identity is numbered when first met and is only that number
afterwards, which ends cycles and keeps addresses out.
"""

import copy
import functools
import hashlib
import importlib
import struct
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, Self

from hotstart._fingerprint.bytecode import MUTATORS, Import, Use, summarize
from hotstart._fingerprint.libraries import STANDARD, library_named, library_of
from hotstart._fingerprint.objects import NoStateError, state_of
from hotstart._fingerprint.scopes import (
    UNBOUND,
    cells_of,
    defining_class,
    has_its_name,
    package_of,
    project_of,
)

_IMMUTABLE_TYPE = 1 << 8  # The flag of a class that is written in C.

# Of a class's special attributes that are not methods, these hold what its author wrote. The rest
# is bookkeeping, with line numbers, caches and addresses in it.
_DECLARATIONS = frozenset({"__dataclass_fields__", "__pydantic_fields__", "__slots__"})
_CLASS_CACHES = frozenset({"_abc_impl", "_value2member_map_", "_hashable_values_"})
_BOUND = (classmethod, staticmethod)
_PLAIN = (bool, bytes, float, int, str)


class Walk:
    """One fingerprint in the making: `add` values, then `finish`.

    A compiler that sees more or less than Python does overrides the public methods.
    """

    def __init__(self) -> None:
        self.place = "the function"
        self._own_package: str | None = None
        self._project = ""
        self._open_sets: frozenset[int] = frozenset()
        self._is_lenient = False
        self._start()

    def _start(self) -> None:
        self._hash = hashlib.sha256(f"{sys.implementation.name} {sys.hexversion}".encode())
        # Holds each value, so that its id is not given to another.
        self._numbers: dict[int, tuple[int, object]] = {}
        # Code waits its turn here, so a long chain of calls does not exhaust the stack.
        self._pending: deque[FunctionType | type] = deque()
        # Attributes that their owner's code adds to, or that may be a class's bookkeeping. They
        # count only if some code reads them.
        self._tallies: list[tuple[str, object]] = []
        self._reads: set[str] = set()

    def add_entry_point(self, function: object) -> None:
        """Adds a function whose package is the user's own, even if it is installed."""
        inner: Any = function
        for _ in range(sys.getrecursionlimit()):
            if not hasattr(inner, "__wrapped__"):
                break
            inner = inner.__wrapped__
        if isinstance(inner, FunctionType) and library_of(inner.__globals__) != STANDARD:
            self._own_package = package_of(inner.__globals__)
            self._project = project_of(inner.__globals__)
            self.add(defining_class(inner))
        self.add(function)

    def finish(self) -> bytes:
        while self._pending or self._add_tallies_that_are_read():
            if self._pending:
                code = self._pending.popleft()
                if isinstance(code, type):
                    self._add_class(code)
                else:
                    self._add_function(code)
        return self._hash.digest()

    def add(self, value: object) -> None:
        try:
            self._add(value)
        except RecursionError:
            self.refuse("data that is nested too deeply")

    def refuse(self, what: str) -> None:
        """Called with what cannot be described, which was found in `self.place`."""
        raise TypeError(
            f"cannot fingerprint {self.place}: it holds {what}. Give its class a "
            "__hotstart_key__() method that returns what identifies it, or wrap it in an object "
            "that has one, or create it inside the function"
        ) from None

    def substitute(self, value: object) -> object:
        """What to hash in place of a value with an identity. It is asked once for each."""
        return value

    def library(self, namespace: Mapping[str, Any]) -> str | None:
        """What stands for the code of the module with these globals; None to read that code."""
        is_source = str(namespace.get("__file__")).endswith(".py")
        is_own = is_source and package_of(namespace) == self._own_package
        return None if is_own else library_of(namespace)

    def library_of_function(self, function: FunctionType) -> str | None:
        """What stands for a function's code; None to read it."""
        return self.library(function.__globals__)

    def library_of_import(self, package: str) -> str | None:
        """What stands for a package that a function imports; None to import it now."""
        return None if package == self._own_package else library_named(package)

    def follows_attributes(self, module: ModuleType) -> bool:
        """Whether `module.name` counts by its value. If not, the module stands for it."""
        return self.library(vars(module)) is None

    def branch(self) -> Self:
        """An empty walk by the same rules."""
        other = copy.copy(self)
        other._start()
        return other

    def _write(self, tag: str, data: bytes = b"") -> None:
        self._hash.update(f"{tag} {len(data)} ".encode())
        self._hash.update(data)

    def _add_all(self, tag: str, values: Iterable[object]) -> None:
        self._write(tag)
        for value in tuple(values):
            self._add(value)
        self._write("end")

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind is str:
            self._add_text(value)
        elif kind is int:
            self._write("int", hex(value).encode())
        elif value is None or kind is bool or value is ... or value is NotImplemented:
            self._write(repr(value))
        elif kind is float or kind is complex:
            self._write(kind.__name__, struct.pack("<dd", value.real, value.imag))
        elif kind is bytes:
            self._write("bytes", value)
        elif kind is tuple:
            self._add_all("tuple", value)
        elif kind is set or kind is frozenset:
            self._add_set(value)
        elif kind is CodeType:
            self._write("code", summarize(value).digest)
        elif id(value) in self._numbers:
            self._write("again", b"%d" % self._numbers[id(value)][0])
        else:
            self._numbers[id(value)] = len(self._numbers), value
            substitute = self.substitute(value)
            if substitute is value:
                self._add_object(value)
            else:
                self._add_all("substitute", [substitute])

    def _add_object(self, value: Any) -> None:
        kind = type(value)
        if kind is list:
            self._add_all("list", value)
        elif kind is dict:
            self._add_all("dict", value.items())
        elif kind is FunctionType or issubclass(kind, type):
            self._write("later")
            self._pending.append(value)
        elif issubclass(kind, ModuleType):
            self._add_namespace(vars(value))
        elif kind is BuiltinFunctionType:
            owner = value.__self__ if not isinstance(value.__self__, ModuleType) else None
            library = self._library_of_module(value.__module__)
            self._add_all("builtin", (value.__module__, value.__qualname__, library, owner))
        elif kind.__module__.partition(".")[0] == "pathlib":
            self._add_all("path", (kind, str(value)))
        else:
            self._add_all("object", (kind, self._state(value)))

    def _state(self, value: object) -> object:
        kind = type(value)
        try:
            return state_of(value, is_own=self._library_of_module(kind.__module__) is None)
        except NoStateError:
            if not self._is_lenient:
                self.refuse(f"a {kind.__module__}.{kind.__qualname__}")
            return None

    def _add_text(self, text: str) -> None:
        tag = "str"
        if self._project and f"{text}/".startswith(f"{self._project}/"):
            tag, text = "in project", text[len(self._project) :]
        self._write(tag, text.encode(errors="surrogatepass"))

    def _add_set(self, items: set[object] | frozenset[object]) -> None:
        """Hashes each item on its own, since their order depends on the hash seed and addresses."""
        if id(items) in self._open_sets:
            self._write("enclosing set")
            return
        branches = []
        for item in tuple(items):
            branch = self.branch()
            branch._open_sets |= {id(items)}
            branch._add(item)
            branches.append(branch)
        self._write(type(items).__name__, b"".join(sorted(b.finish() for b in branches)))
        self._reads.update(*(branch._reads for branch in branches))

    def _add_if_possible(self, value: object) -> None:
        """For what a library keeps for itself, which the user has no way to describe."""
        was_lenient, self._is_lenient = self._is_lenient, True
        self.add(value)
        self._is_lenient = was_lenient

    def _library_of_module(self, name: object) -> str | None:
        module = sys.modules.get(name) if isinstance(name, str) else None
        return self.library(vars(module)) if isinstance(module, ModuleType) else None

    def _add_namespace(self, namespace: Mapping[str, Any]) -> None:
        """A module that is used as a whole, so that any of its names may be read."""
        library = self.library(namespace)
        if library is not None:
            self._add_all("library", (namespace.get("__name__"), library))
            return
        self._write("module")
        for name in sorted(namespace):
            if not _is_special(name) or name == "__version__":
                self.place = f"{namespace.get('__name__')}.{name}"
                self.add((name, namespace[name]))
        self._write("end")

    def _add_class(self, cls: type) -> None:
        library = self._library_of_module(cls.__module__)
        if cls.__flags__ & _IMMUTABLE_TYPE or (library is not None and has_its_name(cls)):
            self._add_all("library class", (cls.__module__, cls.__qualname__, library))
            return
        self._add_all("class", (cls.__qualname__, library, type(cls), cls.__bases__))
        members = {
            name: member
            for name, member in vars(cls).copy().items()
            if name not in _CLASS_CACHES
            and (not _is_special(name) or name in _DECLARATIONS or _is_method(member))
        }
        if "__dataclass_fields__" not in members:  # A dataclass's holds its defaults' addresses.
            members["__doc__"] = cls.__doc__
        functions = [m.__func__ if isinstance(m, _BOUND) else m for m in members.values()]
        self._add_annotations(cls)
        is_own = library is None and cls.__module__ in sys.modules
        self._add_attributes(cls, members, functions, strictly=is_own)
        self._tallies += [
            (name, member)
            for name, member in vars(cls).copy().items()
            if name not in members and name not in vars(type) and type(member) in _PLAIN
        ]

    def _add_function(self, function: FunctionType) -> None:
        code, namespace = function.__code__, function.__globals__
        self.place = f"the defaults of {function.__qualname__}"
        library = self.library_of_function(function)
        if library is not None:
            self._add_library_function(function, library)
            return
        summary = summarize(code)
        self._reads |= summary.reads
        self._write("function", summary.digest)
        self.add((function.__qualname__, function.__doc__))
        self.add((function.__defaults__, function.__kwdefaults__))
        self._add_annotations(function)
        self._add_attributes(function, vars(function).copy(), [function], strictly=True)

        cells = cells_of(function)
        imported = [(each.variable, self._import(each, namespace)) for each in summary.imports]
        for use in summary.uses:
            self.place = f"{'.'.join((use.name, *use.attributes))} in {function.__qualname__}"
            if use.is_global and use.name in namespace:
                self._add_use(use, namespace[use.name])
            elif use.is_global and use.name == "globals":
                self._add_namespace(namespace)
            elif not use.is_global and use.name in cells:
                self._add_use(use, cells[use.name])
            for variable, value in imported:
                if variable == use.name:
                    self._add_use(use, value)
        if "__class__" in cells:  # super() reads it without a load.
            self.add(cells["__class__"])

    def _add_library_function(self, function: FunctionType, library: str) -> None:
        """Its name, and what it was made from if a library made it for the user."""
        name, namespace = function.__code__.co_qualname, function.__globals__
        self._add_all("library function", (namespace.get("__name__"), name, library))
        if "<" not in name or self._is_exported(function):
            return
        self._write("made", summarize(function.__code__).digest)
        self.place = f"the closure of {function.__qualname__}"
        wrapped = getattr(function, "__wrapped__", None)
        self.add(wrapped)
        for value in (function.__defaults__, function.__kwdefaults__, *cells_of(function).values()):
            (self.add if wrapped is None else self._add_if_possible)(value)

    def _is_exported(self, function: FunctionType) -> bool:
        """Whether a library's module has it by name. If so, adds that name."""
        module, name = function.__module__, function.__qualname__
        library = self._library_of_module(module)
        if library is None or vars(sys.modules[module]).get(name) is not function:
            return False
        self._add_all("exported", (module, name, library))
        return True

    def _add_annotations(self, owner: FunctionType | type) -> None:
        try:
            annotations = tuple(owner.__annotations__.items())
        except (AttributeError, NameError):  # They are evaluated on demand, since Python 3.14.
            annotations = ()
        for annotation in annotations:
            self._add_if_possible(annotation)

    def _add_attributes(
        self, owner: Any, attributes: dict[str, object], methods: list[object], *, strictly: bool
    ) -> None:
        codes = [method.__code__ for method in methods if isinstance(method, FunctionType)]
        tallies = {name for code in codes for name in summarize(code).tallies}
        self._write("attributes")
        for name, value in attributes.items():
            self.place = f"{owner.__qualname__}.{name}"
            if name in tallies and (type(value) in (int, float) or _is_container(value)):
                self._tallies.append((name, value))
            else:
                (self.add if strictly else self._add_if_possible)((name, value))
        self._write("end")

    def _add_tallies_that_are_read(self) -> bool:
        read = [tally for tally in self._tallies if tally[0] in self._reads]
        self._tallies = [tally for tally in self._tallies if tally[0] not in self._reads]
        for tally in read:
            self.place = f"the attribute {tally[0]}"
            self.add(tally)
        return bool(read)

    def _add_use(self, use: Use, value: object) -> None:
        """Adds as much of a variable's value as this use can see."""
        rest = list(use.attributes)
        while rest and isinstance(value, ModuleType) and self.follows_attributes(value):
            value = getattr(value, rest.pop(0), UNBOUND)
        self._write("use", ascii(use).encode())
        target = value
        while rest and rest[0] in getattr(target, "__dict__", ()):
            target = vars(target)[rest.pop(0)]
        if len(rest) == 1 and rest[0] in MUTATORS and _is_container(target):
            return
        if use.assigns_into and not rest:
            self.add(type(target))  # Its __setitem__ or __setattr__ runs.
        elif use.name == "__name__" and value == "__mp_main__":
            self.add("__main__")
        else:
            self.add(value)

    def _import(self, statement: Import, namespace: Mapping[str, Any]) -> object:
        """What an import inside a function gives. A library that is imported late stays so."""
        try:
            if statement.level == 0:
                library = self.library_of_import(statement.module.partition(".")[0])
                if library is not None:
                    return library
            members = [statement.member] if statement.member else []
            module = __import__(statement.module, namespace, None, members, statement.level)
            if statement.is_aliased:
                return importlib.import_module(statement.module)
            return getattr(module, statement.member) if statement.member else module
        except Exception as error:  # The function meets the same error, if it gets that far.
            return type(error)


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_method(member: object) -> bool:
    descriptors = (classmethod, property, functools.partialmethod, functools.singledispatchmethod)
    return isinstance(member, descriptors) or (callable(member) and not isinstance(member, type))


def _is_container(value: object) -> bool:
    """Whether it is one of the standard containers or streams, whose MUTATORS are known."""
    return type(value).__module__ in ("builtins", "collections", "_io") and not isinstance(
        value, type | FunctionType | ModuleType
    )
