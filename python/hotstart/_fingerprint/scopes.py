"""Where a function or a class was defined: its closure, class, package and project."""

import os
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

UNBOUND = "hotstart: unbound"


def package_of(namespace: Mapping[str, Any]) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def globals_of(module: object) -> Mapping[str, Any]:
    """Empty if it is no module. Unlike `vars`, it does not make a lazy one load."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


def module_of(namespace: Mapping[str, Any]) -> ModuleType:
    """The module with these globals. One is made for those that `exec` was given."""
    module = sys.modules.get(str(namespace.get("__name__")))
    if not isinstance(module, ModuleType) or vars(module) is not namespace:
        module = ModuleType("")
        vars(module).update(namespace)
    return module


def project_of(namespace: Mapping[str, Any]) -> str:
    """The directory that holds a module's top-level package, or the module if it is in none."""
    file = namespace.get("__file__")
    if not isinstance(file, str):
        return ""
    directory = os.path.dirname(os.path.abspath(file))
    if package := namespace.get("__package__"):
        directory = os.path.normpath(directory + "/.." * len(package.split(".")))
    return directory.rstrip("/")


def defining_class(function: FunctionType) -> type | None:
    """The class of a method, whose other methods it reaches through `self`."""
    return _class_named(function.__qualname__.split(".")[:-1], function.__globals__)


def has_its_name(cls: type) -> bool:
    """Whether its module defines it, as against making it to order."""
    return _class_named(cls.__qualname__.split("."), vars(sys.modules[cls.__module__])) is cls


def _class_named(path: list[str], scope: Mapping[str, Any]) -> type | None:
    owner = None
    for name in path:
        owner = scope.get(name)
        if not isinstance(owner, type):
            return None
        scope = vars(owner)
    return owner


def unwrapped(function: Any) -> object:
    """What is below its decorators."""
    for _ in range(sys.getrecursionlimit()):
        if not hasattr(function, "__wrapped__"):
            break
        function = function.__wrapped__
    return function


def nested(code: CodeType) -> Iterator[CodeType]:
    """It, and the code of the functions and classes that it defines."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from nested(inner)


def cells_of(function: FunctionType) -> dict[str, object]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = cell.cell_contents
        except ValueError:
            cells[name] = UNBOUND
    return cells


def is_hook(function: FunctionType) -> bool:
    """Whether an adapter has put it round `__wrapped__`, whose results it does not change."""
    home = function.__globals__.get("__name__")
    return home == "hotstart.adapters._hooks" and hasattr(function, "__wrapped__")
