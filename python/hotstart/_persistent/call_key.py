"""The persistent key of a call: a field for each parameter, and a few for what runs it."""

import dataclasses
import enum
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from types import BuiltinFunctionType, FunctionType
from typing import Any

from hotstart import File, Key
from hotstart._fingerprint import PassingStateError, fingerprint, fingerprint_and_walk
from hotstart._fingerprint.walk import Walk
from hotstart._native import CachedFunction
from hotstart._signature import own_signature

# Raise it with any change to how arguments are described or results stored.
_FORMAT = 2

_PLAIN = (type(None), bool, int, float, str, bytes)
_CODE = (type, FunctionType, BuiltinFunctionType, CachedFunction)
# Small immutable values that compilers specialize on, and whose users cannot give them a method.
_LIBRARY_VALUES = {"numpy.dtype", "numpy.generic", "torch.device", "torch.dtype", "torch.layout"}


def call_key(
    function: Callable[..., object],
    name: str,
    serializer: object,
    ignored: tuple[str, ...],
    args: tuple[object, ...],
    kwargs: Mapping[str, object],
) -> tuple[Key, bool, Walk | PassingStateError]:
    """The key, whether an argument that the caller gave holds a `File`, and the code's walk.

    With an error in place of the walk, the key does not cover the code.
    """
    signature = own_signature(function)
    keywords = {keyword: kwargs[keyword] for keyword in sorted(kwargs) if keyword not in ignored}
    try:
        # A missing argument is for the function to report: a hit needs no ignored one.
        call = signature.bind_partial(*args, **keywords)
    except TypeError as error:
        raise TypeError(f"{name}(): {error}") from None
    given = set(call.arguments)
    call.apply_defaults()

    describer = _Describer()
    fields: dict[str, object] = {}
    names_files = False

    def describe(parameter: str, value: object) -> object:
        try:
            return describer.describe(value)
        except _RefusedError as refusal:
            raise TypeError(
                f"{name}(): argument {parameter!r} cannot go into a persistent key: {refusal}, "
                "or name the parameter in ignore= if the result does not depend on it"
            ) from None

    for parameter, value in call.arguments.items():
        kind = signature.parameters[parameter].kind
        describer.met_file = False
        if kind is Parameter.VAR_KEYWORD:
            fields[parameter] = {word: describe(word, item) for word, item in value.items()}
        elif kind is Parameter.VAR_POSITIONAL or parameter not in ignored:
            fields[parameter] = describe(parameter, value)
        names_files |= describer.met_file and parameter in given

    # No parameter has a dot in its name.
    try:
        code, walk = fingerprint_and_walk(function, *describer.code())
    except PassingStateError as error:
        return Key(name), names_files, error
    fields["jit.code"] = code.hex()
    fields |= {f"jit.uses.{each}": value for each, value in walk.parts.items()}
    fields["jit.python"] = "{} {}.{}.{}".format(sys.implementation.name, *sys.version_info)
    fields["jit.serializer"] = None if serializer is None else fingerprint(serializer).hex()
    fields["jit.format"] = _FORMAT
    return Key(name, **fields), names_files, walk


class _RefusedError(Exception):
    """What a value holds that no key can, and what to pass instead."""


class _Describer:
    """Turns arguments into a Key's values, such that different types stay different.

    A tuple becomes a list. All else that is not plain becomes a map from its type's name.
    """

    def __init__(self) -> None:
        self.met_file = False
        self._code: list[tuple[str, object]] = []

    def code(self) -> list[object]:
        """The classes and functions met, whose names alone would miss an edit."""
        return [value for _, value in sorted(self._code, key=lambda pair: pair[0])]

    def describe(self, value: Any) -> object:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is tuple:
            return self._each(value)
        if isinstance(value, File):
            self.met_file = True
            return value
        return {self._by_code(_full_name(kind), kind): self._contents(value)}

    def _contents(self, value: Any) -> object:
        kind = type(value)
        if hasattr(kind, "__hotstart_key__"):
            return self.describe(value.__hotstart_key__())
        if isinstance(value, enum.Enum):  # The class's fingerprint has the members' values.
            return value.name if value.name in kind.__members__ else [self.describe(value.value)]
        if isinstance(value, _CODE):
            return self._by_code(_full_name(value), value)
        if any(_full_name(base) in _LIBRARY_VALUES for base in kind.__mro__):
            return self._by_code(repr(value), value)
        if isinstance(value, Key):
            return value.digest
        if kind is list:
            return self._each(value)
        if kind is dict:
            return self._unordered(value.items())
        if kind is frozenset:
            return self._unordered(value)
        if kind is complex:
            return [value.real, value.imag]
        if kind is range or kind is slice:
            return self._each([value.start, value.stop, value.step])
        if "__dataclass_params__" in vars(kind) and kind.__dataclass_params__.frozen:
            names = [field.name for field in dataclasses.fields(value) if field.compare]
            return {name: self.describe(getattr(value, name)) for name in names}
        if isinstance(value, (tuple, *_PLAIN)) and object.__getstate__(value) is None:
            return self._each(value) if isinstance(value, tuple) else value
        if isinstance(value, os.PathLike):
            raise _RefusedError(
                "it holds a path. Pass hotstart.File(path) for its content, str(path) for its name"
            )
        raise _RefusedError(
            f"it holds a value of type {_full_name(kind)}. Give that class a __hotstart_key__() "
            "method that returns what identifies it"
        )

    def _each(self, values: Iterable[object]) -> list[object]:
        return [self.describe(value) for value in values]

    def _unordered(self, values: Iterable[object]) -> list[object]:
        # An item's code moves with it: two functions of one name differ only by their position.
        outer = self._code
        items: list[tuple[Any, list[tuple[str, object]]]] = []
        for value in values:
            self._code = []
            items.append((self.describe(value), self._code))
        items.sort(key=lambda item: Key("item", value=item[0]).digest)
        self._code = outer + [pair for _, code in items for pair in code]
        return [description for description, _ in items]

    def _by_code(self, label: str, value: object) -> str:
        self._code.append((label, value))
        return label


def _full_name(named: Any) -> str:
    # The main module has another name in the children that `multiprocessing` spawns.
    if named.__module__ in ("builtins", "__main__", "__mp_main__"):
        return str(named.__qualname__)
    return f"{named.__module__}.{named.__qualname__}"
