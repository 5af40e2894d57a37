"""What a trace depended on, as a list that another process can go through.

A fact is only the question. Its answer is stored as a digest, and the first that differs ends the
check. So nothing is imported or called that a trace in this process would not have come to.
"""

import builtins
import functools
import importlib
import sys
from abc import ABCMeta
from collections.abc import Mapping
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    GeneratorType,
    MappingProxyType,
    MethodType,
)
from typing import Any, NamedTuple

from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.frames.values import (
    UNDESCRIBED,
    Describer,
    digest,
    globals_named,
    state_of,
)
from hotstart.adapters.kit.foreign import is_foreign_module

GUARDS = "torch._dynamo.guards"
Sizes = tuple[list[int | None], list[int | None]]
"""A tensor's sizes and strides, with None for each that is dynamic."""

# Dynamo runs these while it traces, and puts what they gave or did into its result.
_RUN_AT_ONCE = {
    "builtins": ("dir", "eval", "hash"),
    "importlib.metadata": ("version",),
    "importlib.util": ("find_spec",),
    "sys": ("set_int_max_str_digits",),
}
# Dynamo reads more of their objects than it guards, or keeps them in tables of this process.
_NOT_DESCRIBED = ("optree", "random", "torch._dynamo.comptime", "torch.distributed", "triton")
_MADE_IN_FRAMES = (
    *(bool, bytearray, bytes, complex, dict, float, frozenset, int, list, range, set, slice, str),
    *(tuple, type(None), FunctionType, GeneratorType, MethodType),
)


class Frame(NamedTuple):
    code: CodeType
    globals: dict[str, Any]
    locals: dict[str, Any]
    closure: Any
    limits: dict[Any, int]
    """What `sys.getrecursionlimit` and its kin gave at its start. A compile raises that limit."""


class Check(NamedTuple):
    """One guard, without its source and the value that it saw."""

    kind: str
    keywords: dict[str, Any]

    def guard(self, source: Any) -> Any:
        guards = sys.modules[GUARDS]
        create = getattr(guards.GuardBuilder, self.kind)
        keywords = self.keywords
        return guards.Guard(source, functools.partial(create, **keywords) if keywords else create)


WHOLE = Check("WHOLE", {})
"""No guard of Dynamo's, but a check of all that the value holds."""
KEYS = Check("KEYS", {})
"""Nor is this. It checks a dict's literal keys, which have no sources, and their order."""


class Read(NamedTuple):
    source: Any
    check: Check | None
    sizes: Sizes | None = None


class Call(NamedTuple):
    """Of one of torch's functions that tells of the process, with constant arguments."""

    source: Any
    arguments: tuple[object, ...]
    keywords: dict[str, object]


class Import(NamedTuple):
    name: str
    members: tuple[str, ...] | None
    level: int
    package: str | None


Fact = Read | Call | Import


class Globals(dict[str, object]):
    """Those that Dynamo adds to a frame's, in front of the frame's own."""

    def __init__(self, own: Mapping[str, object], modules: Mapping[str, str]) -> None:
        self._own, self._modules = own, modules

    def __missing__(self, name: str) -> object:
        return module_named(self._modules[name]) if name in self._modules else self._own[name]


def module_named(name: str) -> object:
    """Another's module has been imported by a fact, or holds a function that has been met."""
    return sys.modules[name] if is_foreign_module(name) else importlib.import_module(name)


class Answers:
    """Those of one frame in this process."""

    def __init__(self, frame: Frame, modules: Mapping[str, str]) -> None:
        """`modules` are by the globals that Dynamo adds for them."""
        torch = sys.modules["torch"]
        self._frame = frame
        self._guards = sys.modules[GUARDS]
        self._rules = sys.modules["torch._dynamo.trace_rules"]
        self.describer = Describer(frame.globals, vars(builtins), torch)
        self.describer.whole(frame.code)
        for constant in frame.code.co_consts:
            if type(constant) is frozenset:  # A stored copy could have another order.
                self.describer.number(constant)
        self.globals = Globals(frame.globals, modules)
        self._scope = {"L": frame.locals, "G": self.globals}
        self._helpers = dict(self._guards._get_closure_vars())
        self.values: dict[Any, Any] = {}
        """By their sources."""
        self._judged: set[int] = set()
        self._classes: list[type] = [*_MADE_IN_FRAMES, torch.Tensor]
        self._run_at_once = {
            id(getattr(sys.modules.get(module), name, self))
            for module, names in _RUN_AT_ONCE.items()
            for name in names
        }

    def to(self, fact: Fact) -> bytes:
        return digest(self._answer(fact))

    def at_first(self) -> bytes:
        return digest(globals_named(self._frame.code, self._frame.globals))

    def at_last(self) -> bytes:
        """A class can be registered with an abstract one, and neither then shows it."""
        abstract = [cls for cls in self._classes if isinstance(cls, ABCMeta)]
        return digest([_is_subclass(cls, base) for base in abstract for cls in self._classes])

    def hold(self, expressions: list[str]) -> bool:
        """Whether these guards on shapes do."""
        names = self._guards.SYMPY_INTERP | self._helpers | self._scope
        return all(eval(each, names) for each in expressions)

    def _answer(self, fact: Fact) -> object:
        try:
            if isinstance(fact, Import):
                scope = {"__package__": fact.package}
                return __import__(fact.name, scope, None, fact.members or (), fact.level).__name__
            value = fact.source.get_value(self._scope, self._helpers, self.values)
            if isinstance(fact, Call):
                value = value(*fact.arguments, **fact.keywords)
        except ObstacleError:
            raise
        except Exception as error:  # Dynamo saw the same, as for an attribute that is absent.
            return "raises", type(error).__name__
        if isinstance(fact, Call):
            return self._exactly(value)
        seen = self.describer.glance(value), self._treatment(value)
        return seen, fact.check and self._seen_by(fact.check, fact, value)

    def _seen_by(self, check: Check, read: Read, value: Any) -> object:
        if check.kind == "TENSOR_MATCH":
            return _static_sizes(value, read.sizes)
        if check.kind in (WHOLE.kind, "DICT_VERSION", "EMPTY_NN_MODULE_HOOKS_DICT"):
            return self._exactly(value)
        if check.kind == KEYS.kind:
            is_literal = sys.modules["torch._dynamo.variables"].ConstantVariable.is_literal
            is_dict = issubclass(type(value), dict)
            keys = dict.keys(value) if is_dict else value if type(value) is MappingProxyType else ()
            return [self.describer.whole(key) if is_literal(key) else () for key in keys]
        is_function = check.kind == "CLOSURE_MATCH" and type(value) is FunctionType
        if is_function or check.kind in ("DUPLICATE_INPUT", "TYPE_MATCH"):
            return None  # The glance has it.
        guard = check.guard(read.source)
        spec = guard.inner_create_fn().guard_check_spec
        if not hasattr(spec, "get_metadata_fn"):
            raise ObstacleError(f"it has a guard of the kind {check.kind}")
        try:
            expected = (
                value if check.kind == "CLOSURE_MATCH" else spec.get_metadata_fn(guard, value)
            )
            holds = expected is value or bool(spec.eval_fn(value, expected))
        except Exception as error:  # It is not the kind of value that the guard was made for.
            return "raises", type(error).__name__
        # An address that is itself the value may be computed with.
        return value if type(value) is int else self._exactly(expected), holds

    def _exactly(self, value: Any) -> object:
        kind = type(value)
        if kind.__name__ in ("generator", "_CudaDeviceProperties", "_XpuDeviceProperties"):
            raise ObstacleError(UNDESCRIBED, kind.__name__)
        return self.describer.whole(value)

    def _treatment(self, value: Any) -> object:
        """What Dynamo's and torch's registries say of it."""
        if id(value) in self._judged:
            return None
        self._judged.add(id(value))
        kind = type(value)
        cls = value if issubclass(kind, type) else kind
        is_code = kind in (FunctionType, BuiltinFunctionType, MethodType)
        if kind is BuiltinFunctionType and value in self._frame.limits:
            return self._frame.limits[value]
        if id(value) in self._run_at_once:
            raise ObstacleError(f"it calls {value.__name__}")
        if not is_code and f"{cls.__module__}.".startswith(_prefixes()):
            raise ObstacleError(f"it uses an object of {cls.__module__}")
        rules = []
        if callable(value):
            if state_of(value).get("_dynamo_marked_constant"):
                raise ObstacleError("it calls a function with assume_constant_result")
            rules.append(self._rules.lookup_callable(value))
        if is_code:
            rules.append(self._rules.lookup(value))
        names = [getattr(rule, "__name__", None) for rule in rules]
        if cls is not value:
            is_hint = kind.__module__ in (
                "types",
                "typing",
            )  # A union, whose members have no guards.
            members = getattr(value, "__args__", ()) if is_hint else ()
            return names, [self._treatment(each) for each in (cls, *members)]
        self._classes.append(cls)
        torch = sys.modules["torch"]
        node = torch.utils._pytree.SUPPORTED_NODES.get(cls)
        functions = [self.describer.glance(each) for each in node[1:3]] if node else None
        return names, functions, torch._library.opaque_object.is_custom_class(cls)


@functools.cache
def _prefixes() -> tuple[str, ...]:
    return tuple(f"{name}." for name in _NOT_DESCRIBED)


def _is_subclass(cls: type, base: type) -> bool | None:
    try:
        return issubclass(cls, base)
    except TypeError:  # A protocol that cannot be checked.
        return None


def _static_sizes(tensor: Any, sizes: Sizes | None) -> object:
    if not isinstance(tensor, sys.modules["torch"].Tensor):
        return None
    live = [*tensor.shape, *tensor.stride()]
    static = [*sizes[0], *sizes[1]] if sizes else live
    if None not in static:
        return live, tensor.storage_offset()
    return [size for size, each in zip(live, static, strict=False) if each is not None]
