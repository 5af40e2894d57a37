"""What has been put into the standard library's modules: other code, or a class for an ABC."""

import _abc  # type: ignore[import-not-found]
import sys
from collections.abc import Container, Iterable, Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from hotstart._fingerprint.scopes import globals_of
from hotstart._observer.modules import is_standard


def modules_of(values: Iterable[Any]) -> Iterator[str]:
    """The standard ones among them, and those of their standard functions and classes."""
    for value in values:
        if type(value) is ModuleType:
            module = globals_of(value).get("__name__")
        else:
            is_code = type(value) is FunctionType or issubclass(type(value), type)
            module = value.__module__ if is_code else None
        if is_standard(module) and module not in ("builtins", "sys"):  # Theirs are hooks.
            yield str(module)


def patches(module: str, loaded: Container[str] = sys.modules) -> bytes:
    """What the modules outside `loaded` did at their import does not count."""
    found: list[tuple[str, object]] = []
    for name, value in list(globals_of(sys.modules.get(module)).items()):
        members = [value]
        if issubclass(type(value), type) and is_standard(value.__module__):
            members += vars(value).values()
            if "_abc_impl" in vars(value):
                members += (each() for each in _abc._get_dump(value)[0])
        foreign = (each for each in members if (home := _foreign_home(each)) and home in loaded)
        found += ((name, each) for each in foreign)
    if not found:
        return b"none"
    from hotstart._fingerprint.outline import Sketcher  # Most hits do without it.
    from hotstart._fingerprint.shapes import Classes

    sketcher = Sketcher(Classes.NAME)
    return sketcher.digest_of(tuple(sorted(map(sketcher.digest_of, found)))).encode()


def _foreign_home(value: Any) -> str | None:
    kind = type(value)
    if kind is BuiltinFunctionType or not callable(value):
        return None
    if kind is FunctionType:
        module = str(value.__globals__.get("__name__"))
    else:
        module = str((value if issubclass(kind, type) else kind).__module__)
    is_mock = module == "unittest.mock"
    return module if is_mock or not (is_standard(module) or module.startswith("hotstart")) else None
