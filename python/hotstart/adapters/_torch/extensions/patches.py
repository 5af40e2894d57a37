"""Foreign functions that have replaced those of torch's compiler, or of its public operators."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import TYPE_CHECKING, Any

from hotstart._fingerprint.bytecode import summarize
from hotstart.adapters._torch.extensions.foreign import is_foreign
from hotstart.adapters._torch.extensions.registries import compiler_modules
from hotstart.adapters._torch.extensions.searches import Read, Searches
from hotstart.adapters._torch.extensions.walk import GraphWalk

if TYPE_CHECKING:
    from hotstart.adapters._torch.extensions.operators import Operators

_PUBLIC = ("torch", "torch._tensor", "torch.functional", "torch.nn.functional")
# Its functions only start the compiler's stages, and are where timers and counters are put.
_DRIVER = "torch._inductor.compile_fx"


class Patches:
    """Each is described once, as it is first seen, so what it counts or times costs no hit."""

    def __init__(self, operators: Operators) -> None:
        self._operators = operators
        self._replaced_in = Searches(_replaced_in)
        self._known: dict[int, tuple[object, bytes]] = {}

    def digests(self) -> dict[str, bytes]:
        known, digests = {}, {}
        modules = [*map(sys.modules.get, _PUBLIC), *(module for _, module in compiler_modules())]
        for place, value in itertools.chain.from_iterable(map(self._replaced_in, modules)):
            if id(value) not in known:  # Else a module has imported it by name.
                known[id(value)] = self._known.get(id(value)) or (value, self._digest(place, value))
                digests[place] = known[id(value)][1]
        self._known = known
        return digests

    def _digest(self, place: str, value: object) -> bytes:
        if place.rpartition(".")[0] == _DRIVER and isinstance(value, FunctionType):
            return summarize(value.__code__).digest
        return GraphWalk.digest(
            value, lambda op: self._operators.describe(op, {}, is_traced=True), strictly=False
        )


def _replaced_in(module: Any, read: Read) -> Iterator[tuple[str, object]]:
    name = module.__name__
    for attribute, value in read(vars(module)).items():
        if issubclass(type(value), type) and value.__module__ in (name, "torch"):
            for member, method in read(vars(value)).items():
                if _is_replacement(method):
                    yield f"{name}.{attribute}.{member}", method
        elif _is_replacement(value):
            yield f"{name}.{attribute}", value


def _is_replacement(value: Any) -> bool:
    return (callable(value) or type(value) in (classmethod, property)) and is_foreign(value)
