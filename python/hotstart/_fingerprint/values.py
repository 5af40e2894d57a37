"""Hashes data, and leaves code to a subclass.

Every value goes into the hash as a tag and length-prefixed parts, so two different values never
give the same bytes. A value with an identity is numbered when first met and is only that number
afterwards, which ends cycles and keeps addresses out.
"""

import builtins
import copy
import hashlib
import struct
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from types import CodeType, FunctionType
from typing import Any, Self

from hotstart._fingerprint.bytecode import summarize
from hotstart._fingerprint.scopes import is_hook

# In a module's globals, these hold the place of its bytecode, which may be outside the project.
_LOADING = ("__cached__", "__spec__")
_DESCRIBE_IT = (
    "Give its class a __hotstart_key__() method that returns what identifies it, or wrap it in an "
    "object that has one, or create it inside the function"
)


class ValueHasher(ABC):
    """One digest in the making: `add` values, then `finish`."""

    def __init__(self) -> None:
        self.place = "the function"
        self._project = ""
        self._open_sets: frozenset[int] = frozenset()
        self._is_lenient = False
        self._start()

    def _start(self) -> None:
        self._hash = hashlib.sha256(f"{sys.implementation.name} {sys.hexversion}".encode())
        # Holds each value, so that its id is not given to another.
        self._numbers: dict[int, tuple[int, object]] = {}
        self._texts: set[str] = set()

    def add(self, value: object) -> None:
        try:
            self._add(value)
        except RecursionError:
            self.refuse("holds data that is nested too deeply")

    def finish(self) -> bytes:
        return self._hash.digest()

    def refuse(self, why: str, way_out: str = _DESCRIBE_IT) -> None:
        """Called when `self.place` cannot be described. `why` is a sentence without its subject."""
        raise TypeError(f"cannot fingerprint {self.place}: it {why}. {way_out}") from None

    def substitute(self, value: object) -> object:
        """What to hash in place of a value with an identity. It is asked once for each."""
        return value

    def branch(self) -> Self:
        """An empty hasher with the same rules."""
        other = copy.copy(self)
        other._start()
        return other

    @abstractmethod
    def _add_object(self, value: Any) -> None:
        """Adds whatever is not built-in data."""

    @abstractmethod
    def _join(self, branch: Self) -> None:
        """Takes over what a finished branch has left open."""

    def _write(self, tag: str, data: bytes = b"") -> None:
        self._hash.update(f"{tag} {len(data)} ".encode())
        self._hash.update(data)

    def _add_all(self, tag: str, values: Iterable[object]) -> None:
        self._write(tag)
        for value in tuple(values):
            self._add(value)
        self._write("end")

    def _add_if_possible(self, value: object) -> None:
        """For what a library keeps for itself, which the user has no way to describe."""
        was_lenient, self._is_lenient = self._is_lenient, True
        self.add(value)
        self._is_lenient = was_lenient

    def _add(self, value: Any) -> None:
        kind = type(value)
        if kind is str:
            self._add_text(value)
        elif kind is int:
            self._write("int", hex(value).encode())
        elif value is None or kind is bool or value is ... or value is NotImplemented:
            self._write(repr(value))
        elif kind is float or kind is complex:
            self._write(kind.__name__, struct.pack("<dd", value.real, value.imag))
        elif kind is bytes:
            self._write("bytes", value)
        elif kind is tuple:
            self._add_all("tuple", value)
        elif kind is set or kind is frozenset:
            self._add_set(value)
        elif kind is CodeType:
            self._write("code", summarize(value).digest)
        elif kind is FunctionType and is_hook(value):
            self._add(value.__wrapped__)
        elif value is builtins.__dict__:  # Each namespace that has run code holds it.
            self._write("builtins")
        elif id(value) in self._numbers:
            self._write("again", b"%d" % self._numbers[id(value)][0])
        else:
            self._numbers[id(value)] = len(self._numbers), value
            self._add_first_time(value)

    def _add_first_time(self, value: Any) -> None:
        substitute = self.substitute(value)
        if substitute is not value:
            self._add_all("substitute", [substitute])
        elif type(value) is list:
            self._add_all("list", value)
        elif type(value) is dict and value is not sys.modules:
            self._add_all("dict", _items(value))
        else:
            self._add_object(value)

    def _add_text(self, text: str) -> None:
        self._texts.add(text)
        tag = "str"
        if self._project and f"{text}/".startswith(f"{self._project}/"):
            tag, text = "in project", text[len(self._project) :]
        self._write(tag, text.encode(errors="surrogatepass"))

    def _add_set(self, items: set[object] | frozenset[object]) -> None:
        """Hashes each item on its own, since their order depends on the hash seed and addresses."""
        if id(items) in self._open_sets:
            self._write("enclosing set")
            return
        branches = []
        for item in tuple(items):
            branch = self.branch()
            branch._open_sets |= {id(items)}
            branch._add(item)
            branches.append((branch.finish(), branch))
        branches.sort(key=lambda pair: pair[0])
        self._write(type(items).__name__, b"".join(digest for digest, _ in branches))
        for _, branch in branches:
            self._join(branch)


def _items(mapping: dict[object, object]) -> Iterable[object]:
    if type(mapping.get("__spec__")) is ModuleSpec:
        return [item for item in tuple(mapping.items()) if item[0] not in _LOADING]
    return mapping.items()
