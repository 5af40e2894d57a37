"""The standard library's ways to reach a value that the code does not name."""

import enum
import sys
from types import BuiltinFunctionType, FunctionType, ModuleType


class Reflector(enum.Enum):
    """What a function lets its caller reach."""

    TEXT = enum.auto()
    """Whatever its first argument, which is source code, names or imports."""
    MODULE = enum.auto()
    """The module that its argument names."""
    PACKAGE = enum.auto()
    """The top-level package of that module."""
    LOADED_MODULE = enum.auto()
    """That module, if it has been imported."""
    GLOBALS = enum.auto()
    VARIABLES = enum.auto()
    """The caller's own variables, or the attributes of its argument."""
    ANYTHING = enum.auto()


_MEMBERS = {
    "builtins": {
        "__import__": Reflector.PACKAGE,
        "eval": Reflector.TEXT,
        "exec": Reflector.TEXT,
        "globals": Reflector.GLOBALS,
        "locals": Reflector.VARIABLES,
        "vars": Reflector.VARIABLES,
    },
    "importlib": {"__import__": Reflector.PACKAGE, "import_module": Reflector.MODULE},
    "importlib.util": {"module_from_spec": Reflector.ANYTHING},
    "inspect": {"getmodule": Reflector.ANYTHING},
    "pkgutil": {"resolve_name": Reflector.ANYTHING},
    "pydoc": {"locate": Reflector.ANYTHING},
    "runpy": {"run_module": Reflector.ANYTHING, "run_path": Reflector.ANYTHING},
    "sys": {"modules": Reflector.LOADED_MODULE},
}
_NAMES = frozenset(name for members in _MEMBERS.values() for name in members)

MODULES_WITH_REFLECTORS = frozenset(_MEMBERS)
FRAME_ATTRIBUTES = frozenset({"f_globals", "f_locals"})
"""They lead to the variables of whoever calls."""


def reflector_of(value: object) -> Reflector | None:
    """Knows one by its identity, so under any name."""
    if value is sys.modules:
        return Reflector.LOADED_MODULE
    if type(value) not in (BuiltinFunctionType, FunctionType, type):
        return None
    name = getattr(value, "__name__", None)
    if name in _NAMES:
        for module, members in _MEMBERS.items():
            if name in members and getattr(sys.modules.get(module), name, None) is value:
                return members[name]
    return None


def reflectors_in(value: object) -> dict[str, Reflector]:
    """Those that `value` has as members, if it is a module or the table of built-in names."""
    if value is vars(sys.modules["builtins"]):
        return _MEMBERS["builtins"]
    return _MEMBERS.get(vars(value).get("__name__", ""), {}) if type(value) is ModuleType else {}
