"""What a memoized helper's results depend on. These digests never go into a key."""

from collections.abc import Iterable, Set
from types import FunctionType
from typing import Any, NamedTuple

from hotstart._fingerprint.bytecode import summarize
from hotstart._fingerprint.reach import Reached
from hotstart._fingerprint.scopes import defining_class, unwrapped
from hotstart._fingerprint.walk import Walk, settle


class Basis(NamedTuple):
    """A helper's code, and all that this reads now."""

    digest: bytes
    names: Set[str]
    """The variables, attributes and literal keys that it reads."""
    helpers: list[Any]
    """The memoized helpers that it reaches. Their results are not in the digest."""


def basis_of(helper: Any, own_package: str | None) -> Basis:
    names: set[str] = set()

    def start() -> _BasisWalk:
        walk = _BasisWalk(own_package)
        walk.add(helper.__wrapped__)
        walk.finish()
        names.update(walk.variables, walk.reads)
        if isinstance(inner := unwrapped(helper), FunctionType):
            walk.add(defining_class(inner))
        return walk

    digest, walk = settle(start)
    return Basis(digest, names, walk.helpers)


def digest_of_argument(value: object, own_package: str | None) -> bytes:
    walk = _ArgumentWalk(own_package)
    walk.add(value)
    return walk.finish()


def objects_in(arguments: Iterable[object]) -> list[object]:
    """Those that compare by identity, and so still find their result after they have changed."""
    found = []
    queue = list(arguments)
    seen = set(map(id, queue))
    for value in queue:
        parts: Iterable[object] = ()
        if type(value).__hash__ is object.__hash__ and value is not None:
            found.append(value)
        elif isinstance(value, tuple | frozenset):
            parts = value
        else:
            parts = getattr(value, "__dict__", {}).values()
        for part in tuple(parts):
            if id(part) not in seen:
                seen.add(id(part))
                queue.append(part)
    return found


class _BasisWalk(Walk):
    def __init__(self, own_package: str | None) -> None:
        super().__init__()
        self._own_package = own_package
        # Branches add to these very objects.
        self.variables: set[str] = set()
        self.helpers: list[Any] = []

    def refuse(self, why: str, way_out: str = "") -> None:
        """The walk that met the helper does that."""

    def _add_kept_results(self, helper: Any) -> None:
        self.helpers.append(helper)

    def _add_reached(self, function: FunctionType, reached: Iterable[Reached]) -> None:
        self.variables.update(use.name for use in summarize(function.__code__).uses)
        super()._add_reached(function, reached)


class _ArgumentWalk(_BasisWalk):
    """A helper may have thousands of arguments of one class, so a class counts by its name."""

    def _add_class(self, cls: type) -> None:
        self.add(cls.__qualname__)
