"""Digests of values that may be nested to any depth, and may lead back to themselves."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

# Of telling a cycle's values apart by what is near them. A long, even chain would take many more.
_ROUNDS = 16


class Shape(NamedTuple):
    label: str
    parts: Sequence[object] = ()
    is_ordered: bool = True


class Digests:
    """Gives each value's as it first saw it, and the same wherever a cycle is entered."""

    def __init__(self, shape_of: Callable[[Any], Shape]) -> None:
        """`shape_of` must keep its argument alive, since values are known by their ids."""
        self._shape_of = shape_of
        self._known: dict[int, str] = {}

    def __call__(self, value: object) -> str:
        if id(value) not in self._known:
            self._search(value)
        return self._known[id(value)]

    def _search(self, root: object) -> None:
        """Finds the strongly connected components, innermost first, by Gabow's method."""
        known = self._known
        waiting: list[tuple[int, Shape]] = []
        positions: dict[int, int] = {}
        starts: list[int] = []
        path: list[tuple[int, Iterator[object]]] = [(-1, iter((root,)))]
        while path:
            for part in path[-1][1]:
                if (identity := id(part)) in known:
                    continue
                if identity in positions:
                    while starts[-1] > positions[identity]:
                        starts.pop()
                    continue
                shape = self._shape_of(part)
                if not shape.parts:
                    known[identity] = _hashed(shape.label)
                    continue
                positions[identity] = len(waiting)
                starts.append(len(waiting))
                path.append((len(waiting), iter(shape.parts)))
                waiting.append((identity, shape))
                break
            else:
                position, _ = path.pop()
                if starts and starts[-1] == position:
                    known |= self._of_component(dict(waiting[starts.pop() :]))
                    del waiting[position:]

    def _of_component(self, shapes: Mapping[int, Shape]) -> dict[int, str]:
        """Each round adds to a value's digest those of its parts, until that separates no more."""
        known = self._known
        digests = dict.fromkeys(shapes, "")
        kinds = 0
        for rounds in range(1, _ROUNDS + 2):
            known |= digests
            digests = {i: _hashed(known[i] + self._text(shape)) for i, shape in shapes.items()}
            if len(shapes) == 1:
                return digests
            if kinds == (kinds := len(set(digests.values()))):
                break
            if rounds == _ROUNDS:  # That depends on where it was entered, which may cost a hit.
                digests = {i: f"{n} {digest}" for n, (i, digest) in enumerate(digests.items())}
        whole = _hashed(" ".join(sorted(set(digests.values()))))
        return {identity: _hashed(digest + whole) for identity, digest in digests.items()}

    def _text(self, shape: Shape) -> str:
        parts = [self._known[id(part)] for part in shape.parts]
        return f"{shape.label} {','.join(parts if shape.is_ordered else sorted(parts))}"


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
