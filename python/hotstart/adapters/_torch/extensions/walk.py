"""The fingerprint of code that runs while a graph is traced or lowered."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from hotstart.adapters.kit.code import (
    Walk,
    by_likely_author,
    cells_of,
    library_named,
    library_of,
    nested,
)
from hotstart.adapters.kit.foreign import is_foreign, is_foreign_module, is_mock
from hotstart.adapters.kit.observer import standard_values
from hotstart.adapters.kit.scoped import set_attribute
from hotstart.adapters.kit.stand_ins import stand_in_for

# Past either, describing the code would take about as long as tracing it again.
_MOST_OBJECTS = 20_000
_MOST_ELEMENTS = 1 << 16
_NATIVE_READERS = frozenset({"from_file", "load_file", "safe_open"})
_CHECKS_ONCE = "_check_pystubs_once.<locals>.inner"
_FILES = (io.BufferedRandom, io.BufferedReader, io.FileIO, io.TextIOWrapper)


class GraphWalk(Walk):
    """It follows `torch.ops`, and reads libraries too, whose tables and settings a program can set.

    What cannot be described in a library is that library's own affair.
    """

    def __init__(self, operators: Callable[[Any], object]) -> None:
        """`operators` gives what stands for an operator."""
        super().__init__()
        self._torch = sys.modules["torch"]
        self._operators = operators
        self._objects = [0]  # Shared with the branches.

    def _completed(self, digest: bytes) -> bytes:
        standard = standard_values(self.reached, is_foreign_module) if self.reached else None
        return Walk.digest_of((digest, standard)) if standard else digest

    def library(self, namespace: Mapping[str, Any]) -> str | None:
        name = str(namespace.get("__name__"))
        # Inductor's key has torch's hash, and reading the record of its files is slow.
        return "torch" if name.partition(".")[0] == "torch" else super().library(namespace)

    def library_of_function(self, function: FunctionType) -> str | None:
        name = function.__globals__.get("__name__")
        return None if is_foreign_module(name) else self.library(function.__globals__)

    def library_of_import(self, package: str) -> str | None:
        return None if package == "torch" else super().library_of_import(package)

    def follows_attributes(self, module: ModuleType) -> bool:
        name = module.__name__
        return name == "torch" or name.startswith("torch.ops") or is_foreign_module(name)

    def counts_anywhere(self, value: object) -> bool:
        return type(value) in (bool, float, int, str) or is_foreign(value)

    def attributes_of(self, module: ModuleType, mentioned: set[str]) -> Iterable[str]:
        held = vars(module).copy()
        if not self.follows_attributes(module):
            return [name for name in mentioned & held.keys() if self.counts_anywhere(held[name])]
        if not is_foreign_module(module.__name__):
            return mentioned & set(dir(module))
        # A name may be computed. The modules that it has imported would lead to all that is loaded.
        return mentioned.union(name for name in held if not isinstance(held[name], ModuleType))

    def substitute(self, value: Any) -> object:
        self._objects[0] += 1
        if self._objects[0] > _MOST_OBJECTS:
            self.refuse(f"leads to more than {_MOST_OBJECTS} objects", "")
        if (stand_in := stand_in_for(value)) is not value:
            return stand_in
        torch, kind = self._torch, type(value)
        if kind in _FILES and not self._is_lenient and not value.closed and value.readable():
            self.refuse("holds a file that is open for reading", "")
        if kind is FunctionType and value.__code__.co_qualname == _CHECKS_ONCE:
            return (cells_of(value)["func"],)  # The rest says whether it has been called yet.
        if issubclass(kind, torch._ops.OperatorBase | torch._ops.OpOverloadPacket):
            return (self._operators(value),)
        if kind is torch._library.custom_ops.CustomOpDef:
            return (value._opoverload,)
        if kind in (torch._ops._Ops, torch._ops._OpNamespace):
            return self._operators_in(None if value is torch.ops else getattr(value, "name", None))
        if is_mock(kind):  # The rest is its record of calls.
            return value.side_effect, value._mock_wraps, value._mock_return_value
        if kind is torch.library.Library:
            return (value.ns,)
        if issubclass(kind, torch.Tensor):
            return self._tensor(value)
        if kind is FunctionType and self.library_of_function(value) is None:
            self._add_unobserved(value)
        elif issubclass(kind, type):
            return self._library_class(value)
        elif callable(getattr(kind, "uuid", None)) and self._is_librarys(kind):
            # A library's pass says what identifies it, and holds much that does not.
            parts = (v if type(v) in (list, tuple) else [v] for v in vars(value).values())
            held = [v for part in parts for v in part if callable(v) and is_foreign(v)]
            return kind, repr(value.uuid()), held
        return value

    def _add_function(self, function: FunctionType) -> None:
        namespace = function.__globals__
        is_librarys = is_foreign_module(namespace.get("__name__")) and bool(library_of(namespace))
        with set_attribute(self, "_is_lenient", self._is_lenient or is_librarys):
            super()._add_function(function)

    def _add_unobserved(self, function: FunctionType) -> None:
        codes = list(nested(function.__code__))
        names = {name for code in codes for name in code.co_names}
        library = library_of(function.__globals__)
        if library is None and names & _NATIVE_READERS:
            self.place = function.__qualname__
            self.refuse("has native code read a file", "")
        if library is not None:
            # Libraries read their settings in any pass, and to observe that would cost every hit.
            texts = {each for code in codes for each in code.co_consts if isinstance(each, str)}
            variables = sorted(texts & os.environ.keys()) if names & {"environ", "getenv"} else ()
            self.add((library, *((name, os.environ[name]) for name in variables)))

    def _is_librarys(self, cls: type) -> bool:
        package = str(cls.__module__).partition(".")[0]
        return (
            is_foreign_module(package) and package in sys.modules and bool(library_named(package))
        )

    def _library_class(self, cls: type) -> object:
        if not self._is_librarys(cls):
            return cls
        members = {name: v for name, v in vars(cls).items() if is_foreign(v) or name[:2] != "__"}
        members.pop("_abc_impl", None)
        library = library_named(cls.__module__.partition(".")[0])
        self._add_if_possible(members)
        return (cls.__module__, cls.__qualname__, library), cls.__bases__

    def _operators_in(self, namespace: str | None) -> object:
        """A whole namespace is handed around, so any of its operators may be called."""
        if namespace in ("aten", "prims"):
            return (namespace,)
        names = self._torch._C._dispatch_get_all_op_names()
        chosen = (n for n in names if namespace is None or n.startswith(f"{namespace}::"))
        custom = (n for n in chosen if not n.startswith(("aten::", "prims::")))
        described = (
            self._operators(self._torch._library.utils.lookup_op(n)) for n in sorted(custom)
        )
        # torch defines some of its own only when it needs them. For each, its name alone stands.
        return [each for each in described if not isinstance(each, str)]

    def _tensor(self, tensor: Any) -> object:
        is_fake = self._torch._subclasses.fake_tensor.is_fake(tensor)
        attributes = None if is_fake else by_likely_author(vars(tensor))
        layout = type(tensor), str(tensor.dtype), str(tensor.device), repr(tensor.shape), attributes
        if tensor.is_meta or is_fake:
            return layout
        if tensor.numel() > _MOST_ELEMENTS or type(tensor).__module__.partition(".")[0] != "torch":
            if self._is_lenient:
                return layout
            self.refuse("holds a large tensor, or one of a subclass", "")
        return layout, tensor.requires_grad, tensor.stride(), repr(tensor.tolist())
