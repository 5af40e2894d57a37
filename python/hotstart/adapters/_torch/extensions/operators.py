"""All that is registered for an operator: in Python's tables, and in the C++ dispatcher.

The dispatcher does not give a kernel back, so those that Python registers are noted as they pass.
Of any other it tells only the file, and that must then be torch's or an installed library's.
"""

import functools
import itertools
import os
import re
import sys
import weakref
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.extensions.registries import Registration, python_kernels
from hotstart.adapters.kit.code import library_named, library_of
from hotstart.adapters.kit.foreign import is_foreign
from hotstart.adapters.kit.searches import Read, Searches

_NOTES = "_hotstart_kernels"
_SITE = re.compile(r"^(\w+)(?:\[alias\])?: registered at (.*?):\d+", re.MULTILINE)
# Kernels under these keys run on real tensors, and so not while a graph is traced.
_DEVICE = re.compile(
    r"(?!Auto)\w*(CPU|CUDA|HIP|HPU|MPS|MTIA|PrivateUse1|XLA|XPU)|CompositeExplicit.*"
)
# They register on behalf of their callers.
_REGISTRARS = ("library.py", "_library/custom_ops.py")
# Of a `custom_op`'s attributes, these are its kernels for real tensors, or bookkeeping.
_UNTRACED = frozenset(
    {
        "_backend_fn_callers",
        "_backend_fns",
        "_init_fn",
        "_lib",
        "_opoverload",
        "_used_triton_kernels",
    }
)

ByOperator = dict[str, list[Registration]]


class Operators:
    def __init__(self, hooks: Hooks) -> None:
        self._torch = hooks.module("torch")
        self._libraries: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._packets = Searches(_packets)
        self._python_kernels = Searches(_python_kernels)
        self._numbers = itertools.count()
        library = hooks.module("torch.library")
        hooks.wrap(library.Library, "impl", self._impl, ("self", "op_name", "fn", "dispatch_key"))
        hooks.wrap(library.Library, "fallback", self._fallback, ("self", "fn", "dispatch_key"))
        # What was overridden before the adapter attached. torch's own are nearly all for Meta.
        places = (place.split("/") for place in hooks.expect(library, "_impls"))
        self._earlier = sorted(
            {f"{n}::{op}" for n, op, key in places if n == "aten" and key != "Meta"}
        )

    def is_torchs(self, operator: Any) -> bool:
        """Whether torch defines it, so that its own code may put it into any graph."""
        if (name := _name(operator)).startswith(("aten::", "prims::", "higher_order::")):
            return True
        overloads = self._overloads(operator)
        return bool(overloads) and self._is_torchs_file(
            self._sites(overloads[0].name()).get("debug", name)
        )

    def registered(self) -> Iterator[Registration]:
        """Foreign code in the operators' own tables. Each key is an operator, or its name."""
        for table, key, value in self._traced_code():
            yield Registration(table, key, value, is_traced_away=True)

    def _traced_code(self) -> Iterator[tuple[str, object, object]]:
        for notes in self._notes():
            for name, kernels in list(notes.items()):
                for key, kernel in kernels:
                    if (
                        is_foreign(kernel)
                        and (part := self._counted(name, key, kernel)) is not None
                    ):
                        yield "kernel", name, (key, part)
        for name, entry in list(self._torch._library.simple_registry.singleton._data.items()):
            rules = entry.torch_dispatch_rules._data.items()
            fake = entry.fake_impl.kernel
            if fake is not None and is_foreign(fake.func):
                yield "fake", name, fake.func
            for rule in rules:
                if any(map(is_foreign, rule)):
                    yield "dispatch rule", name, rule
        for packet in self._packets(self._torch.ops):
            for operator, kernel in self._python_kernels(packet):
                yield "Python kernel", operator, kernel
        for name in self._earlier:
            for key, file in self._unseen_kernels(name).items():
                if file.endswith(".py") and not file.startswith(self._directory):
                    yield "kernel", name, (key, _Unseen(name, key, file))

    def divide(self, found: Iterable[Registration]) -> tuple[list[tuple[str, object]], ByOperator]:
        """Those that count for every graph, by a name for people, and those of custom operators."""
        general: list[tuple[str, object]] = []
        by_operator: ByOperator = {}
        for table, key, value, is_traced_away in found:
            operator = self._operator(key)
            if operator is None:
                general.append((table, (key, value)))
            elif self.is_torchs(operator):
                general.append((f"{table} of {_name(operator)}", value))
            else:
                entry = Registration(table, _name(operator), value, is_traced_away)
                by_operator.setdefault(_name(operator).partition(".")[0], []).append(entry)
        return general, by_operator

    def describe(self, operator: Any, by_operator: ByOperator, *, is_traced: bool) -> object:
        """What stands for an operator in a fingerprint."""
        name = _name(operator)
        if self.is_torchs(operator):
            return name
        parts: list[object] = [name]
        for entry in by_operator.get(name.partition(".")[0], ()):
            if not (is_traced and entry.is_traced_away) or _is_folded(operator):
                parts.append((entry.table, entry.key, entry.value))
        for overload in self._overloads(operator):
            parts += [str(overload._schema), sorted(map(str, overload.tags))]
            entry = self._torch._library.simple_registry.singleton.find(overload.name())
            parts.append(str(getattr(getattr(entry, "effect", None), "effect", None)))
            if not is_traced or _is_folded(overload):
                parts += self._while_tracing(overload)
        return parts

    def _while_tracing(self, overload: Any) -> Iterator[object]:
        name = overload.name()
        definition = self._torch._library.custom_ops.OPDEFS.get(name)
        if definition is not None:
            yield {k: v for k, v in vars(definition).items() if k not in _UNTRACED}
            yield definition._init_fn if _is_folded(overload) else None
            yield definition._backend_fns if _is_folded(overload) else None
        # These may be torch's own wrappers, round nothing but the type of an autocast.
        yield [(key, self._counted(name, key, kernel)) for key, kernel in self._kernels(name)]
        for key, file in self._unseen_kernels(name).items():
            if definition is None or not file.endswith(_REGISTRARS[1]):
                yield _Unseen(name, key, file)

    def _counted(self, name: str, key: str, kernel: Any) -> object:
        """Inductor runs a pointwise operator on constants. No other real kernel shapes a graph."""
        if not _DEVICE.fullmatch(key) or self._is_fake_too(name, key):
            return kernel
        if not _is_folded(self._operator(name)):
            return None
        return library_of(getattr(kernel, "__globals__", {})) or kernel

    def _is_fake_too(self, name: str, key: str) -> bool:
        return key.startswith("CompositeExplicit") and "Meta" not in self._sites(name)

    def _unseen_kernels(self, name: str) -> dict[str, str]:
        """The file of each kernel that tracing may run, and that was not noted."""
        noted = {key for key, _ in self._kernels(name)} | {"debug"}
        return {
            key: file
            for key, file in self._sites(name).items()
            if key not in noted and (not _DEVICE.fullmatch(key) or self._is_fake_too(name, key))
        }

    def _impl(
        self,
        original: Original,
        library: Any,
        op_name: Any,
        fn: object,
        dispatch_key: str = "",
        **kwargs: Any,
    ) -> None:
        original(library, op_name, fn, dispatch_key, **kwargs)
        name = op_name if isinstance(op_name, str) else op_name.name()
        self._note(library, f"{library.ns}::{name.rpartition('::')[2]}", dispatch_key, fn)

    def _fallback(
        self, original: Original, library: Any, fn: object, dispatch_key: str = "", **kwargs: Any
    ) -> None:
        original(library, fn, dispatch_key, **kwargs)
        self._note(library, "every operator", dispatch_key, fn)

    def _note(self, library: Any, name: str, key: str, kernel: object) -> None:
        # The library holds the note, since its kernels end with it.
        if _NOTES not in vars(library):
            self._libraries[next(self._numbers)] = library
        key = key or library.dispatch_key or "CompositeImplicitAutograd"
        vars(library).setdefault(_NOTES, {}).setdefault(name, []).append((key, kernel))

    def _notes(self) -> list[dict[str, list[tuple[str, Any]]]]:
        """For each library, its dispatch keys and kernels by the operator's name."""
        return [vars(each)[_NOTES] for each in list(self._libraries.values()) if each.m is not None]

    def _kernels(self, name: str) -> list[tuple[str, Any]]:
        return [kernel for notes in self._notes() for kernel in notes.get(name, ())]

    def _operator(self, key: object) -> Any:
        """The operator that a table's key stands for, if any. A pattern's key ends in one."""
        ops = self._torch._ops
        if isinstance(key, tuple) and key:
            key = key[-1]
        if isinstance(key, str) and "::" in key:
            try:
                return self._torch._library.utils.lookup_op(key)
            except (AttributeError, ValueError):  # A kernel may be registered before its operator.
                return SimpleNamespace(_qualified_op_name=key)
        return key if isinstance(key, ops.OperatorBase | ops.OpOverloadPacket) else None

    def _overloads(self, operator: Any) -> list[Any]:
        if isinstance(operator, self._torch._ops.OpOverloadPacket):
            return [getattr(operator, overload) for overload in operator.overloads()]
        return [operator] if isinstance(operator, self._torch._ops.OpOverload) else []

    def _sites(self, name: str) -> dict[str, str]:
        """By dispatch key, where its kernel was registered. `debug` is the definition."""
        return dict(_SITE.findall(self._torch._C._dispatch_dump(name))) if "::" in name else {}

    def _is_torchs_file(self, file: str) -> bool:
        if file.endswith(".py"):
            return file.startswith(self._directory) and not file.endswith(_REGISTRARS)
        return file.startswith(self._source_tree)

    @functools.cached_property
    def _directory(self) -> str:
        return f"{os.path.dirname(self._torch.__file__)}/"

    @functools.cached_property
    def _source_tree(self) -> str:
        """Where torch was built."""
        return self._sites("aten::relu")["debug"].rpartition("/build/")[0] + "/torch/csrc/"


class _Unseen:
    """A kernel of which only the file is known."""

    def __init__(self, operator: str, key: str, file: str) -> None:
        self._operator, self._key, self._file = operator, key, file

    def __hotstart_key__(self) -> str:
        namespace = self._operator.partition("::")[0]
        is_named = self._file.endswith(".py") and not self._file.endswith(_REGISTRARS)
        if is_named:
            library = library_of({"__file__": self._file})
        else:
            library = library_named(namespace) if namespace in sys.modules else None
        if not library:
            raise TypeError(
                f"the {self._key} kernel of {self._operator} is native code, or was registered "
                "before hotstart.install()"
            )
        return library


def _packets(namespaces: object, read: Read) -> Iterator[object]:
    """torch makes each namespace and operator when it is first named. Others hold nothing."""
    ops = sys.modules["torch._ops"]
    for namespace in _held(namespaces, ops._OpNamespace, read):
        yield from _held(namespace, ops.OpOverloadPacket, read)


def _python_kernels(packet: object, read: Read) -> Iterator[tuple[object, object]]:
    for overload in _held(packet, sys.modules["torch._ops"].OpOverload, read):
        yield from python_kernels(overload, read)


def _held(owner: object, kind: type, read: Read) -> list[object]:
    return [value for value in read(vars(owner)).values() if issubclass(type(value), kind)]


def _name(operator: Any) -> str:
    if hasattr(operator, "_qualified_op_name"):
        return str(operator._qualified_op_name)
    name = str(operator.name())
    return name if "::" in name else f"higher_order::{name}"


def _is_folded(operator: Any) -> bool:
    return sys.modules["torch"].Tag.pointwise in getattr(operator, "_tags", ())
