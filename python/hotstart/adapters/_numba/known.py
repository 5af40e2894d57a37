"""Pickles that refer to the objects of whichever process reads them.

A plain pickle brings back a copy of what cannot be imported: a class that then matches nothing, or
a captured list that its owner never sees change.
"""

import io
import pickle
import sys
import weakref
from collections.abc import Callable, Mapping
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

ATOMS = (type(None), bool, int, float, complex, str, bytes)


def hold(value: Any) -> Callable[[], Any]:
    """A reference that keeps no function or class alive. It gives None once that is gone."""
    if callable(value) and not isinstance(value, sys.modules["numba"].types.Type):
        try:
            return weakref.ref(value)
        except TypeError:
            pass
    return lambda: value


class Known:
    """The objects that each process with one key has, under the same numbers."""

    def __init__(self, numba: Any, values: Mapping[int, Any]) -> None:
        self._numba = numba
        self.values = values
        self._numbers = {id(v): number for number, v in values.items() if type(v) not in ATOMS}
        self.used: set[int] = set()
        """The numbers that have been written or read."""

    def __getitem__(self, number: int) -> Any:
        self.used.add(number)
        return self.values[number]

    def number_of(self, value: object) -> int | None:
        number = self._numbers.get(id(value))
        if number is not None:
            self.used.add(number)
        return number

    def numbers_in(self, value: object) -> list[int]:
        """Those that a pickle of `value` refers to, but for types, whose identity is no matter."""
        used, self.used = self.used, set()
        try:
            self.dumps(value)
            kind = self._numba.types.Type
            return sorted(n for n in self.used if kind not in type(self.values[n]).__mro__)
        finally:
            self.used |= used

    def dumps(self, value: object, *, copies_code: bool = True) -> bytes:
        """Raises PicklingError, also if the pickle would hold a copy that matters."""
        core = self._numba.core

        def persistent_id(_: object, each: Any) -> object:
            if (number := self.number_of(each)) is not None:
                return number
            classes = type(each).__mro__
            if core.environment.Environment in classes:
                return each.env_name, each.globals.get("__name__"), each.consts
            if core.ir.FreeVar in classes and not self._is_value(each.value):
                raise pickle.PicklingError(
                    f"a block in object mode would get a copy of {each.name}"
                )
            is_code = core.dispatcher._DispatcherBase in classes or _is_local(each)
            if is_code and not copies_code:
                raise pickle.PicklingError(f"{each!r} was made while compiling")
            return None

        stream = io.BytesIO()
        pickler = type("Pickler", (core.serialize.NumbaPickler,), {"persistent_id": persistent_id})
        try:
            pickler(stream, protocol=4).dump(value)
        except Exception as error:  # Each class fails in a way of its own.
            raise pickle.PicklingError(str(error)) from error
        return stream.getvalue()

    def loads(self, data: bytes | memoryview) -> Any:
        unpickler = type("Unpickler", (pickle.Unpickler,), {"persistent_load": self._resolve})
        return unpickler(io.BytesIO(data)).load()

    def _is_value(self, value: Any) -> bool:
        if id(value) in self._numbers or type(value) in (*ATOMS, BuiltinFunctionType, ModuleType):
            return True
        if isinstance(value, tuple):
            return all(map(self._is_value, value))
        if isinstance(value, type | FunctionType):
            return not _is_local(value)
        numpy = sys.modules["numpy"]
        return isinstance(value, self._numba.types.Type | numpy.dtype | numpy.number)

    def _resolve(self, reference: Any) -> object:
        if isinstance(reference, int):
            return self[reference]
        name, module, constants = reference
        environments = self._numba.core.environment
        environment = environments.lookup_environment(name)
        if environment is None:
            namespace = getattr(sys.modules.get(module), "__dict__", None) or self[0].__globals__
            environment = environments.Environment(namespace)
            environment.consts[:], environment.env_name = constants, name
            environments.Environment._memo[name] = environment
        return environment


def _is_local(value: object) -> bool:
    return isinstance(value, type | FunctionType) and "<" in value.__qualname__
