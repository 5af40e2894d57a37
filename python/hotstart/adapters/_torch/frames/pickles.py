"""Pickles that hold nothing of the program but constants.

Any other object is named by its number among those that the facts came to. So a load gets this
process's own, and only once the facts have shown it to be the same.
"""

import enum
import io
import pickle
import sys
import uuid
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.frames.values import PLAIN
from hotstart.adapters.kit.foreign import is_foreign_module

_CONTAINERS = (Counter, dict, frozenset, list, set, slice, tuple)
_OWN_RECORDS = ("hotstart.", "torch._dynamo.", "torch._guards")
_TORCHS_CONSTANTS = ("Size", "device", "dtype", "layout", "memory_format", "qscheme")


class Writer(pickle.Pickler):
    """Each `write` may refer to what the earlier ones held."""

    def __init__(
        self, numbers: Mapping[int, int], added: Mapping[str, object], addresses: Container[int]
    ) -> None:
        """`numbers` are by ids, and may grow. `added` are the globals that get new names."""
        self.file = io.BytesIO()
        super().__init__(self.file, pickle.HIGHEST_PROTOCOL)
        self._numbers, self._added, self._addresses = numbers, added, addresses
        self._global = sys.modules["torch._dynamo.source"].GlobalSource

    def write(self, value: object) -> None:
        try:
            self.dump(value)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ObstacleError("its result holds an object of this process", error) from None

    def persistent_id(self, value: Any) -> object:
        kind, numbers = type(value), self._numbers
        if kind is int and value in numbers:
            return f"address {numbers[value]}"
        if kind in PLAIN and not (kind is int and value in self._addresses):
            return None
        if kind is self._global and value.global_name in self._added:
            if (number := numbers.get(id(self._added[value.global_name]))) is not None:
                return f"global {number} {value.global_name}"
        elif id(value) in numbers:
            return f"object {numbers[id(value)]}"
        elif _is_portable(value):
            return None
        raise ObstacleError("its result holds an object of this process", kind.__name__)


def _is_portable(value: Any) -> bool:
    kind = type(value)
    if kind is FunctionType:
        return not is_foreign_module(value.__globals__.get("__name__"))
    if kind is BuiltinFunctionType or issubclass(kind, type):
        owner = getattr(value, "__self__", None) if kind is BuiltinFunctionType else None
        is_free = owner is None or isinstance(owner, ModuleType) or type(owner).__name__[:1] == "_"
        return is_free and not is_foreign_module(value.__module__)
    if issubclass(kind, enum.Enum):
        return not is_foreign_module(kind.__module__)
    is_torchs = kind.__module__ == "torch" and kind.__name__ in _TORCHS_CONSTANTS
    return kind in _CONTAINERS or is_torchs or kind.__module__.startswith(_OWN_RECORDS)


class Reader(pickle.Unpickler):
    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self.objects: Sequence[object] = ()
        """By their numbers."""
        self.added: dict[str, object] = {}
        """Takes the globals that Dynamo added, as they come, under their new names."""
        # The same trace may be loaded again, for other objects.
        self._suffix = f"_{uuid.uuid4().hex[:12]}"

    def renamed(self, name: str) -> str:
        return name + self._suffix

    def persistent_load(self, text: str) -> object:
        kind, number, *names = text.split(" ", 2)
        value = self.objects[int(number)]
        if kind != "global":
            return value if kind == "object" else id(value)
        self.added[self.renamed(*names)] = value
        return sys.modules["torch._dynamo.source"].GlobalSource(self.renamed(*names))
