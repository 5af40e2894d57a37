"""The classes that have been registered with the standard library's ABCs."""

import _abc  # type: ignore[import-not-found]
import sys
from collections.abc import Container, Iterable, Iterator
from typing import Any

from hotstart._fingerprint.libraries import is_standard
from hotstart._fingerprint.outline import Sketcher
from hotstart._fingerprint.scopes import globals_of
from hotstart._fingerprint.shapes import Classes

# The classes that a compile's import registered. No code meets one without the same import.
_by_imports: dict[tuple[str, int], object] = {}


def abstract_among(values: Iterable[Any]) -> Iterator[str]:
    """The standard ABCs, as `module:Class`."""
    return (f"{each.__module__}:{each.__name__}" for each in values if _is_abstract(each))


def registered(scope: str, loaded: Container[str] = sys.modules) -> bytes:
    """What the modules outside `loaded` did at their import does not count."""
    module, _, name = scope.partition(":")
    rows = _registered(globals_of(sys.modules.get(module)).get(name))
    foreign = [(n, c) for n, c in rows if c is not None and not _is_ours(str(c.__module__))]
    _by_imports.update(((n, id(c)), c) for n, c in foreign if c.__module__ not in loaded)
    found = [(n, c) for n, c in foreign if (n, id(c)) not in _by_imports]
    sketcher = Sketcher(Classes.NAME)
    return sketcher.digest_of(tuple(sorted(map(sketcher.digest_of, found)))).encode()


def _registered(kind: Any) -> Iterator[tuple[str, type | None]]:
    """With that ABC, or with a standard one below it."""
    if _is_abstract(kind):
        yield from ((kind.__name__, each()) for each in _abc._get_dump(kind)[0])
        for below in type.__subclasses__(kind):
            yield from _registered(below)


def _is_abstract(value: Any) -> bool:
    is_class = issubclass(type(value), type)
    return is_class and "_abc_impl" in vars(value) and is_standard(value.__module__)


def _is_ours(module: str) -> bool:
    return is_standard(module) or module.startswith("hotstart")
