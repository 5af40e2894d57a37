"""Digests of what a library's modules hold, which are the same in every process.

A fingerprint follows all that code reaches, and must understand it. An outline only tells one of a
library's own values from another. It follows data to any depth, but knows code by its name and
stops at modules. So it is quick enough for all of torch's compiler, and never fails.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from hotstart._fingerprint.chance import InAnyOrder, as_held, unordered_tables
from hotstart._fingerprint.graphs import Digests, Shape
from hotstart._fingerprint.scopes import globals_of
from hotstart._fingerprint.shapes import Classes, has_identity, is_added_by_python, shape_of
from hotstart._fingerprint.upkeep import is_upkeep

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


def outline(modules: Iterable[object]) -> Outline:
    """A class counts by its name where it is held, and by its members in its own module."""
    sketch = Sketcher(Classes.NAME)
    return {
        f"{place}.{name}": sketch(place, name, value).digest
        for module in modules
        for place, names in namespaces(module)
        for name, value in list(names.items())
        if is_outlined(place, name, value)
    }


def is_outlined(place: str, name: str, value: object) -> bool:
    is_submodule = issubclass(type(value), ModuleType) and f"{place}.{name}" in sys.modules
    return not (
        is_added_by_python(name, value)
        or is_submodule
        or is_upkeep(_package_at(place), name, value)
    )


def _package_at(place: str) -> str:
    return place.partition(".")[0].partition(":")[0]


class Sketcher:
    """It remembers each value as it first saw it."""

    def __init__(self, classes: Classes = Classes.MEMBERS) -> None:
        self.classes = classes
        tables: dict[int, InAnyOrder] = {}
        self._unordered, self._loaded = tables, 0
        met: list[object] = []
        self.modules = met
        """Those that it has come to, and known by their names alone."""
        paths: list[str] = []
        self.paths = paths
        """The absolute ones that it has come to."""
        shapes: dict[int, Shape] = {}
        alive: list[object] = []

        def shape(value: object) -> Shape:
            if id(value) not in shapes:
                if issubclass(type(value), ModuleType):
                    met.append(value)
                elif type(value) is str and value.count("/") > 1 and value[0] == "/":
                    paths.append(value)
                alive.append(value)
                shapes[id(value)] = shape_of(tables.get(id(value), value), classes)
            return shapes[id(value)]

        def marked(value: object) -> Shape:
            label, parts, is_ordered = shape(value)
            return Shape(f"{label} {has_identity(value) and id(value)}", parts, is_ordered)

        self.shape_of, self.digest_of, self.mark_of = shape, Digests(shape), Digests(marked)

    def __call__(self, place: str, name: str, value: object) -> "Sight":
        """Of what the module or class at `place` holds by that name."""
        if self._loaded != len(sys.modules):
            self._loaded = len(sys.modules)
            self._unordered |= unordered_tables()
        return Sight(self, as_held([_package_at(place)], name, value))


class Sight(NamedTuple):
    """A value as it was when its digest or its mark was first asked for."""

    sketcher: Sketcher
    value: object

    @property
    def digest(self) -> str:
        return self.sketcher.digest_of(self.value)

    @property
    def mark(self) -> str:
        """A digest for this process alone, which also tells equal objects apart."""
        return self.sketcher.mark_of(self.value)
