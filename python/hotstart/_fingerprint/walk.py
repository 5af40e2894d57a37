"""Hashes functions, classes, modules and objects, and follows them to all that they can read."""

import enum
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from hotstart._fingerprint.bytecode import summarize
from hotstart._fingerprint.classes import members_of
from hotstart._fingerprint.handed import MODULE_BOOKKEEPING, HandedModules
from hotstart._fingerprint.kept import MEMOIZED
from hotstart._fingerprint.libraries import STANDARD, library_named, library_of
from hotstart._fingerprint.objects import is_shared, state_of
from hotstart._fingerprint.reach import Reach, Reached
from hotstart._fingerprint.reflection import Reflector, reflector_of
from hotstart._fingerprint.scopes import (
    cells_of,
    defining_class,
    has_its_name,
    module_of,
    package_of,
    project_of,
    unwrapped,
)
from hotstart._fingerprint.shared_state import NoStateError
from hotstart._fingerprint.values import ValueHasher
from hotstart._fingerprint.wrappers import IfPossible, IfRead, Unfollowed, attributes_set_on

if TYPE_CHECKING:
    from hotstart._fingerprint.memos import Memos

_IMMUTABLE_TYPE = 1 << 8  # The flag of a class that is written in C.

_NAME_IT = (
    "Use an import statement or a literal string, or look the value up outside the function and "
    "pass it in, or make the call in a method of a global object whose __hotstart_key__() returns "
    "what identifies the code that it reaches"
)
MOST_PARTS = 64
_LONGEST_NAME = 200
_MOST_NUMBERS = 16


class Walk(ValueHasher):
    """One fingerprint in the making. `settle` runs it.

    A compiler that sees more or less than Python does overrides the public methods.
    """

    counts_writes = False
    """Whether a variable counts even if the code only writes to it."""

    def __init__(self) -> None:
        super().__init__()
        self._own_package: str | None = None
        self._memos: list[Memos] = []  # At most one, which branches share.
        self.reached: list[object] = []
        """The code, memoized helpers and handed modules that it has met. Branches add to it."""

    def _start(self) -> None:
        super()._start()
        # Code waits its turn here, so a long chain of calls does not exhaust the stack.
        self._pending: deque[FunctionType | type] = deque()
        # Attributes that count only if some code reads them: links, and a class's bookkeeping.
        self._unread: list[tuple[str, object]] = []
        self.reads: set[str] = set()
        """The attributes that its code reads, from whatever object."""
        self.handed = HandedModules()
        # Functions that may reach any module, and the classes of objects that have their own key.
        self._unbounded: list[tuple[FunctionType, Reach]] = []
        self._keyed: set[type] = set()
        self._assigned: set[str] = set()
        self.parts: dict[str, object] = {}
        """Some functions and constants that the digest covers, so that `why` can name them."""
        self.has_imported = False
        self.has_passing_state = False
        """Whether it has met what a memo, a queue or the like happens to hold now."""

    @classmethod
    def digest_of(cls, value: object, *arguments: Any) -> bytes:
        """`arguments` are for a subclass's constructor."""
        return cls.digest_and_parts(value, *arguments)[0]

    @classmethod
    def digest_and_parts(cls, value: object, *arguments: Any) -> tuple[bytes, dict[str, object]]:
        def start() -> Walk:
            walk = cls(*arguments)
            walk.add(value)
            return walk

        digest, walk = settle(start)
        return walk._completed(digest), walk.parts

    def _completed(self, digest: bytes) -> bytes:
        """For what a subclass adds once all has been reached."""
        return digest

    @classmethod
    def field_of(cls, value: object) -> Any:
        """A key field: plain data as it is, so that it can explain a miss, or else its digest."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        return list(map(cls.field_of, value)) if type(value) is tuple else cls.digest_of(value)

    def add_entry_point(self, function: object) -> None:
        """Adds a function whose package is the user's own, even if it is installed."""
        inner: Any = unwrapped(function)
        if (package := own_package_of(function)) is not None:
            self._own_package = package
            self._project = project_of(inner.__globals__)
            self.add(defining_class(inner))
        self.add(function)

    @property
    def roots(self) -> list[str]:
        """The entry point's project, if it has one. Paths in there count from its top."""
        return [self._project] if self._project else []

    def finish(self) -> bytes:
        rest = self._add_attributes_that_are_read, self._settle_unbounded, self._add_handed
        while self._pending or any(add() for add in rest):
            if self._pending:
                code = self._pending.popleft()
                if isinstance(code, type):
                    self._add_class(code)
                else:
                    self._add_function(code)
        return super().finish()

    def note_compile(self) -> None:
        """Call it when the code has run, so that the results which it left in memos do not count.

        Without it they count by value in later walks, which is right, but costs hits.
        """
        for memos in self._memos:
            memos.note_compile(self._assigned)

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

    def counts_anywhere(self, value: object) -> bool:
        """Whether it counts even as an attribute of a module that is not followed."""
        return False

    def attributes_of(self, module: ModuleType, mentioned: set[str]) -> Iterable[str]:
        """Those that count of a library's module which is handed around, as in `xp = numpy`.

        None do here, since an observer sees what Python code takes from it.
        """
        return ()

    def name_part(self, name: str, value: object) -> None:
        if len(self.parts) < MOST_PARTS and len(name) < _LONGEST_NAME:
            self.parts.setdefault(name, value)

    def name_constant(self, name: str, value: object) -> None:
        """Only a number or a few of them. A text may be a path, which can move."""
        numbers = value if type(value) is tuple and len(value) <= _MOST_NUMBERS else (value,)
        if all(type(each) in (bool, int, float) for each in numbers):
            self.name_part(name, self.field_of(value))

    def take_names(self, other: Self) -> None:
        """The code that `other` has met may ask this one's modules for attributes too."""
        self.reads |= other.reads
        self._texts |= other._texts

    def _join(self, branch: Self) -> None:
        self.take_names(branch)
        self.handed.add(*branch.handed)
        self._unread += branch._unread
        self._assigned |= branch._assigned
        self.has_imported |= branch.has_imported
        self.has_passing_state |= branch.has_passing_state

    def _add_object(self, value: Any) -> None:
        kind = type(value)
        if reflector := reflector_of(value):  # It is handed around, so its calls cannot be seen.
            self._write("reflector", getattr(value, "__name__", "").encode())
            if reflector is not Reflector.VARIABLES and not self._is_lenient:
                name = getattr(value, "__name__", "sys.modules")
                self.refuse(f"holds {name}, which can reach any module", _NAME_IT)
        elif kind is IfPossible:
            self._add_if_possible(value.value)
        elif kind is IfRead:
            self._unread += [(name, IfPossible(each)) for name, each in value.attributes.items()]
        elif kind is FunctionType or issubclass(kind, type):
            self._write("later")
            self._pending.append(value)
        elif kind is Unfollowed:
            self._add_unfollowed(value.module)
        elif issubclass(kind, ModuleType):
            self._add_namespace(vars(value))
            if self.library(vars(value)) is not None:
                self.handed.add(value)
                self.reached.append(value)
        elif kind is BuiltinFunctionType:
            owner = value.__self__ if not isinstance(value.__self__, ModuleType) else None
            library = self._library_of_module(value.__module__)
            self._add_all("builtin", (value.__module__, value.__qualname__, library, owner))
        elif kind.__module__.partition(".")[0] == "pathlib":
            self._add_all("path", (kind, str(value)))
        else:
            # A library's object may fill with what cannot be described as it is used.
            library = self._library_of_module(kind.__module__)
            self.has_passing_state |= is_shared(kind) or library not in (None, STANDARD)
            self._add_all("object", (kind, self._state(value)))
            if kind in MEMOIZED:
                self.reached.append(value)
                if self._is_read(value):
                    self._add_kept_results(value)

    def _is_read(self, helper: Any) -> bool:
        """Whether what is below some decorators is code that counts."""
        inner: Any = unwrapped(helper)
        while type(inner) in (partial, MethodType):
            inner = unwrapped(inner.func if type(inner) is partial else inner.__func__)
        if type(inner) is FunctionType:
            return self.library_of_function(inner) is None
        cls = inner if isinstance(inner, type) else type(inner)
        return self._library_of_module(cls.__module__) is None

    def _add_kept_results(self, helper: Any) -> None:
        from hotstart._fingerprint.memos import Memos  # It makes walks of its own.

        if not self._memos:
            self._memos.append(Memos(self._own_package))
        if unexplained := self._memos[0].meet(helper):
            self.has_passing_state = True
            outer = self.place, self._is_lenient
            name = getattr(unwrapped(helper), "__qualname__", "a helper")
            self.place, self._is_lenient = f"a result that {name} has kept", False
            self._add_all("kept", unexplained)
            self.place, self._is_lenient = outer

    def _state(self, value: object) -> object:
        kind = type(value)
        if hasattr(kind, "__hotstart_key__"):
            self._keyed.update(kind.__mro__)
        try:
            return state_of(value, is_own=self._library_of_module(kind.__module__) is None)
        except NoStateError:
            if not self._is_lenient:
                self.refuse(f"holds a {kind.__module__}.{kind.__qualname__}")
            return None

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
            if name not in MODULE_BOOKKEEPING:
                self.place = f"{namespace.get('__name__')}.{name}"
                # A module that imports a reflector calls it by name, and such calls are seen.
                value = namespace[name]
                (self._add_if_possible if reflector_of(value) else self.add)((name, value))
        self._write("end")

    def _add_unfollowed(self, module: ModuleType) -> None:
        if self.library(vars(module)) is None:
            self.add(module)
        else:
            self._add_namespace(vars(module))

    def _add_handed(self) -> bool:
        if not self.handed:
            return False
        modules = len(sys.modules)
        found = self.handed.take(self.reads, self._texts, self.attributes_of)
        self.has_imported |= len(sys.modules) > modules
        for name, value in found:
            self.place = name
            self._add_if_possible((name, value))
            self.name_constant(name, value)
        return bool(found)

    def _add_class(self, cls: type) -> None:
        self.reached.append(cls)
        library = self._library_of_module(cls.__module__)
        if cls.__flags__ & _IMMUTABLE_TYPE or (library is not None and has_its_name(cls)):
            self._add_all("library class", (cls.__module__, cls.__qualname__, library))
            if library != STANDARD and isinstance(cls, enum.EnumType):  # They may be settings.
                named: Mapping[str, Any] = cls.__members__
                self._add_if_possible([(name, each._value_) for name, each in named.items()])
            if cls is not object and cls is not type:  # Every class leads to those.
                self._unread.append(("__subclasses__", IfPossible(tuple(type.__subclasses__(cls)))))
            return
        self._add_all("class", (cls.__name__, cls.__qualname__, library, type(cls), cls.__bases__))
        members = members_of(cls)
        self._add_annotations(cls)
        is_own = library is None and cls.__module__ in sys.modules
        self._add_attributes(cls, members.declared, strictly=is_own)
        self._add_attributes(cls, members.special, strictly=False)
        self._unread += [*members.special.items(), *members.bookkeeping.items()]
        if is_own:
            self._unread.append(("__subclasses__", tuple(type.__subclasses__(cls))))

    def _add_function(self, function: FunctionType) -> None:
        self.reached.append(function)
        self.place = f"the defaults of {function.__qualname__}"
        library = self.library_of_function(function)
        if library is not None:
            self._add_library_function(function, library)
            return
        self._write("function", digest := summarize(function.__code__).digest)
        self.name_part(function.__qualname__, digest[:16])
        self.add((function.__name__, function.__qualname__, function.__doc__))
        self.add((function.__defaults__, function.__kwdefaults__))
        self._add_annotations(function)
        self._add_attributes(function, vars(function).copy(), strictly=True)
        self._unread.append(("__globals__", module_of(function.__globals__)))
        self._unread.append(("__closure__", tuple(cells_of(function).values())))

        reach = Reach(function, self)
        modules = len(sys.modules)
        reached = list(reach)
        self.has_imported |= len(sys.modules) > modules
        self._add_reached(function, reached)
        self.reads |= reach.reads
        self._assigned |= summarize(function.__code__).assigned
        if reach.unbounded:
            self._unbounded.append((function, reach))

    def _settle_unbounded(self) -> bool:
        """A library answers for what its code reaches, and so does an object with its own key."""
        unbounded, self._unbounded = self._unbounded, []
        for function, reach in unbounded:
            is_keyed = defining_class(function) in self._keyed
            if is_keyed or self.library(function.__globals__) is not None:
                self._add_reached(function, reach.everything_in_scope())
            else:
                self.place = f"{reach.unbounded[0]} in {function.__qualname__}"
                self.refuse("can reach code that is chosen only at run time", _NAME_IT)
        return bool(unbounded)

    def _add_reached(self, function: FunctionType, reached: Iterable[Reached]) -> None:
        for name, value, is_required in reached:
            self.place = f"{name.removesuffix(' =')} in {function.__qualname__}"
            (self.add if is_required else self._add_if_possible)((name, value))
            self.name_constant(name, value)

    def _add_library_function(self, function: FunctionType, library: str) -> None:
        """Its name, and what it was made from if a library made it for the user."""
        name, namespace = function.__code__.co_qualname, function.__globals__
        self._add_all("library function", (namespace.get("__name__"), name, library))
        if library != STANDARD and vars(function):
            self._add_object(IfRead(vars(function).copy()))
        if "<" not in name or self._is_exported(function):
            return
        self._write("made", summarize(function.__code__).digest)
        self.place = f"the closure of {function.__qualname__}"
        wrapped = getattr(function, "__wrapped__", None)
        self.add(wrapped)
        self._add_if_possible((function.__name__, attributes_set_on(function)))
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

    def _add_attributes(self, owner: Any, attributes: dict[str, object], *, strictly: bool) -> None:
        self._write("attributes")
        for name, value in attributes.items():
            self.place = f"{owner.__qualname__}.{name}"
            (self.add if strictly else self._add_if_possible)((name, value))
        self._write("end")

    def _add_attributes_that_are_read(self) -> bool:
        attributes, self._unread = self._unread, []
        found = False
        for name, value in attributes:
            if name in self.reads:
                self.place, found = f"the attribute {name}", True
                self.add((name, value))
            else:
                self._unread.append((name, value))
        return found


def own_package_of(entry_point: object) -> str | None:
    inner = unwrapped(entry_point)
    if isinstance(inner, FunctionType) and library_of(inner.__globals__) != STANDARD:
        return package_of(inner.__globals__)
    return None


_AnyWalk = TypeVar("_AnyWalk", bound=Walk)


def settle(start: Callable[[], _AnyWalk]) -> tuple[bytes, _AnyWalk]:
    """Finishes the walk that `start` makes and adds to. Returns its digest, and that walk.

    A walk makes the imports that the code would make. An import can change what was already
    hashed, as when it fills a registry, so such a walk is made again.
    """
    while True:
        walk = start()
        digest = walk.finish()
        if not walk.has_imported:
            return digest, walk
