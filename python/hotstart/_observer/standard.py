"""What has been put into the standard library's modules: other code, or a class for an ABC."""

import _abc  # type: ignore[import-not-found]
import functools
import sys
from collections.abc import Container, Iterable, Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from hotstart._fingerprint.scopes import globals_of
from hotstart._observer.modules import is_standard

# The classes that a compile's import registered. No code meets one without the same import.
_by_imports: dict[tuple[str, int], object] = {}


def scopes_of(values: Iterable[Any]) -> Iterator[str]:
    """The standard modules that those are or come from, and as `module:Class` the standard ABCs."""
    for value in values:
        is_class = issubclass(type(value), type)
        if type(value) is ModuleType:
            module = globals_of(value).get("__name__")
        else:
            module = value.__module__ if is_class or type(value) is FunctionType else None
        if is_standard(module) and module not in ("builtins", "sys"):  # Theirs are hooks.
            yield str(module)
            if is_class and "_abc_impl" in vars(value):
                yield f"{module}:{value.__name__}"


def patches(scope: str, loaded: Container[str] = sys.modules) -> bytes:
    """What the modules outside `loaded` did at their import does not count."""
    module, _, abstract = scope.partition(":")
    names = dict(globals_of(sys.modules.get(module)))
    rows = _registered(names.get(abstract)) if abstract else _members(names)
    foreign = [(row, home) for row in rows if (home := _foreign_home(row[1]))]
    if abstract:
        _by_imports.update(((n, id(c)), c) for (n, c), home in foreign if home not in loaded)
    found = [(n, c) for (n, c), home in foreign if home in loaded and (n, id(c)) not in _by_imports]
    if not found:
        return b"none"
    from hotstart._fingerprint.outline import Sketcher  # Most hits do without it.
    from hotstart._fingerprint.shapes import Classes

    sketcher = Sketcher(Classes.NAME)
    return sketcher.digest_of(tuple(sorted(map(sketcher.digest_of, found)))).encode()


def _members(names: dict[str, Any]) -> Iterator[tuple[str, object]]:
    for name, value in names.items():
        yield name, value
        if issubclass(type(value), type) and is_standard(value.__module__):
            yield from ((f"{name}.{member}", each) for member, each in list(vars(value).items()))


def _registered(kind: Any) -> Iterator[tuple[str, object]]:
    """With that ABC, or with a standard one below it."""
    if issubclass(type(kind), type) and "_abc_impl" in vars(kind) and is_standard(kind.__module__):
        yield from ((kind.__name__, each()) for each in _abc._get_dump(kind)[0])
        for below in type.__subclasses__(kind):
            yield from _registered(below)


def _foreign_home(value: Any) -> str | None:
    kind = type(value)
    if kind is BuiltinFunctionType or not callable(value):
        return None
    if kind is FunctionType:
        module = str(value.__globals__.get("__name__"))
    else:
        module = str((value if issubclass(kind, type) else kind).__module__)
    is_wrapper = module == "unittest.mock" or kind is functools.partial
    is_ours = is_standard(module) or module.startswith("hotstart")
    return None if is_ours and not is_wrapper else module
