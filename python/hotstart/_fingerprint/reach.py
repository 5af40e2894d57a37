"""The values that a function's code can get at, from its variables, its imports and reflection."""

import importlib
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from hotstart._fingerprint.bytecode import Import, Summary, Use, Write, summarize
from hotstart._fingerprint.reflection import (
    FRAME_ATTRIBUTES,
    MODULES_WITH_REFLECTORS,
    Reflector,
    reflector_of,
    reflectors_in,
)
from hotstart._fingerprint.scopes import UNBOUND, cells_of, module_of
from hotstart._fingerprint.wrappers import Unfollowed
from hotstart._fingerprint.writes import seen_by_write

if TYPE_CHECKING:
    from hotstart._fingerprint.walk import Walk


class Reached(NamedTuple):
    name: str
    value: object
    is_required: bool = True
    """If not, it counts only as far as it can be described."""


class Reach:
    """Iterate over it first: that fills `reads` and `unbounded`."""

    def __init__(self, function: FunctionType, walk: "Walk") -> None:
        self._function = function
        self._namespace = function.__globals__
        self._walk = walk
        self._cells = cells_of(function)
        self._imported: list[tuple[str, object]] = []
        self.reads: set[str] = set()
        """The attributes that it reads, from whatever object."""
        self.unbounded: list[str] = []
        """The names through which it may reach anything at all."""

    def __iter__(self) -> Iterator[Reached]:
        yield from self._code(summarize(self._function.__code__))
        if "__class__" in self._cells:  # super() reads it without a load.
            yield Reached("__class__", self._cells["__class__"])

    def everything_in_scope(self) -> Iterator[Reached]:
        yield Reached("globals()", module_of(self._namespace))
        yield from self._variables()

    def _code(self, summary: Summary) -> Iterator[Reached]:
        self.reads |= summary.reads
        self.unbounded += sorted(summary.reads & FRAME_ATTRIBUTES)
        for statement in summary.imports:
            value = self._import(statement)
            self._imported.append((statement.variable, value))
            if not statement.is_local or statement.variable in self._cells:
                yield Reached(statement.variable, value)  # Other code may use any of it.
        builtins = cast(Any, self._function).__builtins__
        for use in summary.uses:
            if not use.is_global:
                if use.name in self._cells:
                    yield from self._use(use, self._cells[use.name])
            elif use.name in self._namespace:
                yield from self._use(use, self._namespace[use.name])
            elif use.name in builtins and not _is_ordinary_builtin(use.name, builtins[use.name]):
                # Tools put objects of their own there, such as a notebook's `input`.
                for each in self._use(use, builtins[use.name]):
                    yield each._replace(is_required=each.value is not builtins[use.name])
            for variable, value in tuple(self._imported):
                if variable == use.name:
                    yield from self._use(use, value)

    def _use(self, use: Use, value: object) -> Iterator[Reached]:
        """As much of a variable's value as this use can see."""
        name, rest = ".".join((use.name, *use.attributes)), list(use.attributes)
        write = None if self._walk.counts_writes else use.write
        if (seen := seen_by_write(value, rest, write)) is not None:
            yield Reached(f"{name} =", seen)
            return
        while rest and isinstance(value, ModuleType) and self._walk.follows_attributes(value):
            if len(rest) == 1 and use.write is Write.SET_ATTRIBUTE:
                break  # The module's class has a say in it.
            value = getattr(value, rest.pop(0), UNBOUND)
        target = value
        if rest and rest[0] != "__dict__" and isinstance(value, ModuleType):
            value = Unfollowed(value)
        while rest and rest[0] in getattr(target, "__dict__", ()):
            target = vars(target)[rest.pop(0)]

        if reflector := reflector_of(target):
            yield Reached(name, reflector.name)
            is_direct = not rest or (reflector is Reflector.LOADED_MODULE and rest == ["get"])
            if not use.is_searched:
                yield from self._reflect(name, reflector, use.arguments if is_direct else None)
        elif target is sys.argv:  # It is the program's input, and no part of a library.
            yield Reached(name, target)
        elif use.name == "__name__" and value == "__mp_main__":
            yield Reached(name, "__main__")
        else:
            yield Reached(name, value)
            if type(value) is Unfollowed and self._walk.counts_anywhere(target):
                yield Reached(name, target)
            if isinstance(target, type) and rest[:1] == ["__subclasses__"]:  # A library's too.
                yield Reached(f"{name}()", tuple(type.__subclasses__(target)))
            if rest in ([], ["__dict__"], ["get"]):  # As in `getattr(importlib, "import_module")`.
                for member, reflector in reflectors_in(target).items():
                    if member in self.reads:
                        yield from self._reflect(f"{name}.{member}", reflector, None)

    def _reflect(
        self, name: str, reflector: Reflector, arguments: tuple[object, ...] | None
    ) -> Iterator[Reached]:
        """`arguments` is as in `Use`."""
        first = arguments[0] if arguments else None
        if reflector is Reflector.VARIABLES:
            if not arguments:
                yield from self._variables()
        elif reflector is Reflector.GLOBALS and arguments is not None:
            yield Reached(f"{name}()", module_of(self._namespace))
        elif reflector is Reflector.TEXT and isinstance(first, str):
            yield from self._text(first)
        elif reflector in (Reflector.LOADED_MODULE, Reflector.MODULE) and first is ...:
            yield Reached(f"{name}(__name__)", module_of(self._namespace))
        elif reflector is Reflector.LOADED_MODULE and isinstance(first, str):
            library = self._library(first)
            yield Reached(
                f"{name}[{first!r}]", sys.modules.get(first) if library is None else library
            )
        elif reflector in (Reflector.MODULE, Reflector.PACKAGE) and _is_absolute(arguments):
            is_aliased = reflector is Reflector.MODULE
            module = self._import(Import("", str(first), 0, None, is_aliased, is_local=False))
            yield from self._use(Use(False, f"{name}({first!r})"), module)
        else:
            self.unbounded.append(name)

    def _text(self, source: str) -> Iterator[Reached]:
        try:
            code = compile(source.lstrip(" \t"), "<text>", "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return  # The function meets the same error.
        yield from self._code(summarize(code))
        yield from self._variables()

    def _variables(self) -> Iterator[Reached]:
        """The local variables that do not come from arguments, or from uses of other variables."""
        for name, value in (*self._cells.items(), *self._imported):
            yield Reached(name, value)

    def _library(self, module: str, member: str | None = None) -> str | None:
        """What stands for an import. Once that is loaded, the program may have set values in it."""
        loaded = sys.modules.get(module)
        is_loaded = isinstance(loaded, ModuleType) and (member is None or member in vars(loaded))
        if is_loaded and self._walk.follows_attributes(cast(ModuleType, loaded)):
            return None
        return self._walk.library_of_import(module.partition(".")[0])

    def _import(self, statement: Import) -> object:
        """What an import inside a function gives. A library that is imported late stays so."""
        try:
            if statement.level == 0:
                library = self._library(statement.module, statement.member)
                has_reflectors = statement.module.partition(".")[0] in MODULES_WITH_REFLECTORS
                if library is not None and not has_reflectors:
                    return library
            members = [statement.member] if statement.member else []
            module = __import__(statement.module, self._namespace, None, members, statement.level)
            if statement.is_aliased:
                return importlib.import_module(statement.module)
            return module if statement.member in (None, "*") else getattr(module, members[0])
        except Exception as error:  # The function meets the same error, if it gets that far.
            return type(error)


def _is_absolute(arguments: tuple[object, ...] | None) -> bool:
    """Whether they are one module's full name."""
    match arguments:
        case (str(name),):
            return not name.startswith(".")
    return False


def _is_ordinary_builtin(name: str, value: object) -> bool:
    """Whether the interpreter's version says all about it."""
    return (
        type(value) in (BuiltinFunctionType, type)
        and getattr(value, "__name__", None) == name
        and value.__module__ in ("builtins", "io", "_io")
        and reflector_of(value) is None
    )
