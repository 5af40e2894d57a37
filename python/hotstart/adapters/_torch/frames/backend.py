"""Finds a frame's compiled graph without the graph.

AOTAutograd's key has two halves: the graph with its inputs, which the frame's facts stand for, and
all else. That other half is the key of a *probe*, a graph with nothing but the custom operators.
So to load a graph, AOTAutograd is given the probe. If the probe's key is what it was, the stored
key takes its place, and torch goes on as for any hit.
"""

import contextlib
import contextvars
import functools
import importlib
import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.dropped_guards import UNGUARDED
from hotstart.adapters._torch.frames import lowering, traces
from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.graph_fields import GraphFields
from hotstart.adapters._torch.graph_keys import GraphKeys
from hotstart.adapters._torch.inductor import AUTOGRAD_CACHE, CODECACHE, COMPILE_FX, TRACERS
from hotstart.adapters.kit.scoped import set_variable

BACKENDS_COUNTERS = ("aot_autograd", "inductor")
# Dynamo has traced their bodies. Others refer to tables of this process.
_HIGHER_ORDER = frozenset(
    {"associative_scan", "autograd_function_apply", "cond", "flex_attention", "map_impl", "scan"}
    | {"tag_activation_checkpoint", "while_loop", "wrap_with_autocast"}
    | {"wrap_with_set_grad_enabled"}
)


@dataclass
class Link:
    """From a frame to its entry of AOTAutograd's. JSON can hold it."""

    operators: list[str]
    probe: str
    key: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    guards: str | None = None
    """Those of the key's variant, which are among the frame's. None until that is stored."""


class _Stop(BaseException):
    """It passes through torch, which takes an exception for a reason to compile."""


@dataclass
class _Request:
    """A call of the backend: with a real graph, or with a probe, which may be for a load."""

    link: Link
    is_probe: bool
    loads: bool = False
    trace: traces.Trace | None = None
    when_stored: Callable[[], None] | None = None


_request = contextvars.ContextVar[_Request | None]("hotstart.torch.request", default=None)


class Backend:
    def __init__(self, hooks: Hooks, fields: GraphFields, keys: GraphKeys) -> None:
        self._torch = hooks.module("torch")
        self._fields = fields
        self._keys = keys
        # A graph for training is stored at its first `backward`. These are by AOTAutograd's number.
        self._unstored: dict[int, _Request] = {}
        self._written: str | None = None
        wrap = hooks.wrap_later
        parameters = ("mod", "example_inputs", "config", "compiler_config_extra")
        wrap(AUTOGRAD_CACHE, "autograd_cache_key", self._key, parameters)
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.try_load", self._try_load, ("mod",))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache._lookup", self._look_up, ("key",))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.evaluate_guards", self._evaluate, ("guard_expr",))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.save", self._save, ("key", "entry"))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache._write_to_local_cache", self._write, ("key",))

    def compile(
        self, trace: traces.Trace, compile: Callable[[], Any], compiler: Any, gm: Any, inputs: Any
    ) -> tuple[Any, Link | None]:
        """What `compile` gives, which is the call of `compiler` with that graph."""
        trace.has_compiled = trace.is_in_backend = True
        request = None
        try:
            if trace.obstacle is None:
                link = Link(self._operators_of(gm, inputs, trace.addresses), probe="")
                self._probe(compiler, _Request(link, is_probe=True))
                request = _Request(link, is_probe=False, trace=trace) if link.probe else None
        except ObstacleError as obstacle:
            trace.refuse(obstacle.reason, obstacle.detail)
        # Up to the key, a patch of the program's could change the graph by what it reads.
        trace.is_in_backend = request is None
        try:
            with set_variable(_request, request):
                compiled = compile()
        finally:
            trace.is_in_backend = False
        if request is None or not request.link.key:
            trace.refuse("its graph cannot be stored")
        return compiled, request.link if request else None

    def when_stored(self, link: Link, then: Callable[[], None]) -> None:
        if link.guards is not None:
            then()
        for request in self._unstored.values():
            if request.link is link:
                request.when_stored = then

    def fits(self, compiler: Any, link: Link) -> bool:
        """Whether the stored graph is what `compiler` would give."""
        own = Link(link.operators, probe="")
        self._probe(compiler, _Request(own, is_probe=True))
        return own.probe == link.probe

    def load(self, compiler: Any, link: Link) -> Any:
        """None if it does not fit, or is no longer stored."""
        importlib.import_module("torch._inductor.debug")  # Each call of a graph looks there.
        return self._probe(compiler, _Request(link, is_probe=True, loads=True))

    def _operators_of(self, gm: Any, inputs: Any, addresses: set[int]) -> list[str]:
        torch = self._torch
        if any(str(address) in gm.code for address in addresses):
            raise ObstacleError("it uses id for more than a key")
        for module in gm.modules():
            for node in module.graph.nodes if isinstance(module, torch.fx.GraphModule) else ():
                is_higher = isinstance(node.target, torch._ops.HigherOrderOperator)
                if is_higher and node.target.name() not in _HIGHER_ORDER:
                    raise ObstacleError("its graph has a special operator", node.target.name())
        if list(gm.parameters()) or list(gm.buffers()):
            raise ObstacleError("its graph holds a tensor as a constant")
        operators = set()
        for name, held in self._fields.held(gm, inputs):
            if not isinstance(held, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
                raise ObstacleError("its graph holds a function or a class of the program", name)
            operators.add(str(held))
        return sorted(operators)

    def _probe(self, compiler: Any, request: _Request) -> Any:
        torch, operators = self._torch, request.link.operators
        graph = torch.fx.Graph()
        for name in operators:
            graph.call_function(operator.attrgetter(name)(torch.ops))
        graph.output(())
        backend = torch._dynamo.eval_frame.innermost_backend(compiler)
        autograd, cache = map(importlib.import_module, (TRACERS[0], AUTOGRAD_CACHE))
        settings = torch._inductor.codegen.common.patch_compile_options(backend.config)
        counters = torch._dynamo.utils.counters
        before = {group: counters[group].copy() for group in BACKENDS_COUNTERS}
        with (
            settings,
            torch._functorch.config.patch(unlift_effect_tokens=True),
            set_variable(lowering.namespaces, {name.partition(".")[0] for name in operators}),
            set_variable(_request, request),
            contextlib.suppress(_Stop),
        ):
            # An early pass has run before the key, and a hit would not spare it.
            is_late = sys.modules[CODECACHE].resolve_pre_grad_pass_timing() == "late"
            if is_late and cache.should_use_local_autograd_cache():
                compiled = autograd.aot_module_simplified(
                    torch.fx.GraphModule(torch.nn.Module(), graph),
                    [],
                    fw_compiler=autograd.SerializableAOTDispatchCompiler(object, None),
                    bw_compiler=functools.partial(_compile_backward, backend.config),
                    keep_inference_input_mutations=True,
                    compile_region_name=backend.name,
                )
                counters["aot_autograd"].update(("total", "ok"))
                return compiled
        counters.update(before)
        return None

    def _key(self, original: Original, gm: Any, inputs: Any, config: Any, *more: Any) -> Any:
        request = _request.get()
        if request is None:
            return original(gm, inputs, config, *more)
        if request.trace is not None:
            request.trace.is_in_backend, request.trace = True, None
        key, debug_lines = original(gm, inputs, config, *more)
        link, fields = request.link, self._keys.latest_fields(key)
        if not request.is_probe:
            # CUDA graphs are made from the inputs, which a load lacks.
            has_cuda_graphs = more[0].cudagraphs.value and self._torch.cuda.is_initialized()
            # A frame would serve other sizes than such a graph's key names.
            if fields and not has_cuda_graphs and UNGUARDED not in fields:
                link.key, link.fields = key, fields
                self._unstored[config.aot_id] = request
            return key, debug_lines
        if not request.loads and fields:
            link.probe = key
        if not request.loads or key != link.probe:
            raise _Stop
        self._keys.adopt(link.key, link.fields)
        return link.key, []

    def _evaluate(self, original: Original, guard_expr: str, *args: Any, **kwargs: Any) -> Any:
        if (request := _request.get()) is not None and request.loads:
            return guard_expr == request.link.guards
        return original(guard_expr, *args, **kwargs)

    def _look_up(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        found = original(*args, **kwargs)
        if found and (request := _request.get()) is not None and not request.loads:
            request.link.guards = found[0].guards_expr or ""
        return found

    def _try_load(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        request = _request.get()
        if request is None:
            return original(*args, **kwargs)
        try:
            compiled, config = original(*args, **kwargs)
        except Exception as error:  # Under `strict_autograd_cache`, which a real trace raises too.
            raise (_Stop() if request.is_probe else error) from None
        if request.is_probe and compiled is None:
            raise _Stop
        _request.set(None)  # What the backend compiles from here on is not this frame's graph.
        if compiled is not None:
            self._unstored.pop(config.aot_id, None)
        else:
            request.link.guards = None
        return compiled, config

    def _save(self, original: Original, key: str, entry: Any, *args: Any, **kwargs: Any) -> Any:
        request = self._unstored.pop(entry.sanitized_aot_config.aot_id, None)
        self._written = None
        result = original(key, entry, *args, **kwargs)
        if request is not None and self._written == request.link.key:
            request.link.guards = entry.guards_expr or ""
            if request.when_stored is not None:
                request.when_stored()
        return result

    def _write(self, original: Original, key: str, *args: Any, **kwargs: Any) -> Any:
        self._written = key
        return original(key, *args, **kwargs)


def _compile_backward(options: dict[str, Any], gm: Any, inputs: Any) -> Any:
    """For a backward graph whose stored one does not fit the compiler as it is by then."""
    inductor = importlib.import_module(COMPILE_FX)
    disable = sys.modules["torch"]._dynamo.disable
    lower = inductor.patch_compile_options(options)(inductor.compile_fx_inner)
    extra = inductor.create_compiler_config_extra(gm)
    return disable(disable(inductor.compile_fx_backward)(gm, inputs, extra, lower))
