"""Foreign functions that have replaced those of torch's compiler, or of its public operators."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from hotstart.adapters._torch.extensions.foreign import is_foreign
from hotstart.adapters._torch.extensions.registries import compiler_modules
from hotstart.adapters._torch.extensions.searches import Read, Searches

_PUBLIC = ("torch", "torch._tensor", "torch.functional", "torch.nn.functional")


class Patches:
    def __init__(self) -> None:
        self._replaced_in = Searches(_replaced_in)

    def applied(self) -> Iterator[tuple[str, object]]:
        """Each by its place."""
        seen: set[tuple[str, int]] = set()
        for module in (*map(sys.modules.get, _PUBLIC), *(each for _, each in compiler_modules())):
            for place, value in self._replaced_in(module):
                # Modules import it by name, and which of them are loaded depends on what was a hit.
                if (identity := (place.rpartition(".")[2], id(value))) not in seen:
                    seen.add(identity)
                    yield place, value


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
