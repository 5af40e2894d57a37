"""Digests of what a library's modules hold, which are the same in every process.

A fingerprint follows all that code reaches, and must understand it. An outline only tells one of a
library's own values from another. It follows data to any depth, but knows code by its name and
stops at modules. So it is quick enough for all of torch's compiler, and never fails.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

from hotstart._fingerprint.chance import InAnyOrder, as_held, unordered_tables
from hotstart._fingerprint.graphs import Digests, Shape
from hotstart._fingerprint.scopes import globals_of
from hotstart._fingerprint.shapes import is_added_by_python, shape_of

Outline = dict[str, str]
"""A digest for each place, such as `module.Class.name`."""


def namespaces(module: Any) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Those of a module's own classes, and its own, by their places."""
    name = str(globals_of(module).get("__name__"))
    homes = (name, name.partition(".")[0])
    for attribute, value in list(globals_of(module).items()):
        if issubclass(type(value), type) and value.__module__ in homes:
            yield f"{name}.{attribute}", vars(value)
    yield name, globals_of(module)


def outline(modules: Iterable[object], *, opens_classes: bool = True) -> Outline:
    sketch = Sketcher(opens_classes=opens_classes)
    return {
        f"{place}.{name}": sketch(place, name, value)
        for module in modules
        for place, names in namespaces(module)
        for name, value in list(names.items())
        if is_outlined(place, name, value)
    }


def is_outlined(place: str, name: str, value: object) -> bool:
    is_submodule = issubclass(type(value), ModuleType) and f"{place}.{name}" in sys.modules
    return not (is_added_by_python(name, value) or is_submodule)


class Sketcher:
    """It remembers each digest, and so gives a value's as it first saw it."""

    def __init__(self, *, opens_classes: bool = True) -> None:
        """Unless it opens them, a class counts by its name alone."""
        tables: dict[int, InAnyOrder] = {}
        self._unordered, self._loaded = tables, 0
        met: list[object] = []
        self.modules = met
        """Those that it has come to, and known by their names alone."""

        def shape(value: object) -> Shape:
            if issubclass(type(value), ModuleType):
                met.append(value)
            return shape_of(tables.get(id(value), value), opens_classes=opens_classes)

        self._digests = Digests(shape)

    def __call__(self, place: str, name: str, value: object) -> str:
        """Of what the module or class at `place` holds by that name."""
        if self._loaded != len(sys.modules):
            self._loaded = len(sys.modules)
            self._unordered |= unordered_tables()
        return self._digests(as_held([place.partition(".")[0].partition(":")[0]], name, value))
