"""Backward graphs, which AOTAutograd compiles only at the first `backward`.

A hit brings the one that was compiled at another process's first call. This process's may differ in
whether it retains the graph, and in what the program has done to the compiler since the forward.
"""

import copy
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.graph_fields import GraphFields
from hotstart.adapters._torch.inductor import AUTOGRAD_CACHE, COMPILE_FX, TRACERS
from hotstart.adapters.kit.scoped import set_attribute

_RESULTS = "torch._functorch._aot_autograd.aot_autograd_result"

_Graph = Callable[[list[Any]], Any]


class _Thread(threading.local):
    # While AOTAutograd is at work, what it would compile a backward graph with.
    compiler: Callable[..., _Graph] | None = None
    # Of the graph that a `backward` has just compiled: its operators, and the compiler's state.
    compiled_with: tuple[list[str], str] | None = None


class Backwards:
    def __init__(self, hooks: Hooks, fields: GraphFields) -> None:
        self._fields = fields
        self._thread = _Thread()
        wrap = hooks.wrap_later
        for module in TRACERS:
            wrap(module, "aot_module_simplified", self._trace, ("mod",))
        wrap(COMPILE_FX, "compile_fx_backward", self._compile, ("gm",))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.save", self._save, ("key", "entry"))
        wrap(_RESULTS, "GenericAOTAutogradResult.wrap_post_compile", self._load, ("self",))

    def _trace(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        compiler = kwargs.get("bw_compiler") or kwargs.get("fw_compiler") or args[2:4][-1]
        self._thread.compiled_with = None
        with set_attribute(self._thread, "compiler", compiler):
            return original(*args, **kwargs)

    def _compile(self, original: Original, gm: Any, *args: Any, **kwargs: Any) -> Any:
        if self._thread.compiler is not None:  # With its forward, and so under that one's key.
            return original(gm, *args, **kwargs)
        operators = _custom_operators(gm)
        state = self._fields.compiler_state(operators)
        graph = original(gm, *args, **kwargs)
        self._thread.compiled_with = operators, state
        return graph

    def _save(self, original: Original, key: str, entry: Any, *args: Any, **kwargs: Any) -> Any:
        entry.hotstart_compiled_with, self._thread.compiled_with = self._thread.compiled_with, None
        return original(key, entry, *args, **kwargs)

    def _load(self, original: Original, entry: Any, *args: Any, **kwargs: Any) -> Any:
        if entry.compiled_bw is None:
            return original(entry, *args, **kwargs)
        entry = copy.copy(entry)  # torch may pack the original.
        entry.runtime_metadata = metadata = copy.copy(entry.runtime_metadata)
        entry.compiled_bw = copy.copy(entry.compiled_bw)
        finish, compiler = entry.compiled_bw.post_compile, self._thread.compiler
        compiled_with = getattr(entry, "hotstart_compiled_with", None)
        source = entry.serialized_bw_module

        def choose(stored: _Graph, inputs: list[Any]) -> _Graph:
            if compiler and compiled_with:
                operators, state = compiled_with
                if self._fields.compiler_state(operators) != state:
                    return _compile_anew(compiler, source.deserialize(), inputs)
            return stored

        entry.compiled_bw.post_compile = lambda *given: _chosen_at_first_call(
            finish(*given), metadata, choose
        )
        return original(entry, *args, **kwargs)


def _custom_operators(gm: Any) -> list[str]:
    graphs = (module.graph for module in gm.modules() if hasattr(module, "graph"))
    targets = (node.target for graph in graphs for node in graph.nodes)
    overload = sys.modules["torch"]._ops.OpOverload
    names = {target.name() for target in targets if isinstance(target, overload)}
    return sorted(name for name in names if not name.startswith(("aten::", "prims::")))


def _compile_anew(compiler: Callable[..., _Graph], gm: Any, inputs: list[Any]) -> _Graph:
    """Its shapes are static, since AOTAutograd compiles any other graph with its forward."""
    torch = sys.modules["torch"]
    shapes = torch.fx.experimental.symbolic_shapes.ShapeEnv()
    mode = torch._subclasses.FakeTensorMode(shape_env=shapes, allow_non_fake_inputs=True)
    fakes = [mode.from_tensor(x, static_shapes=True) if torch.is_tensor(x) else x for x in inputs]
    torch.fx.passes.fake_tensor_prop.FakeTensorProp(gm, mode).propagate_dont_convert_inputs(*fakes)
    context = torch._guards.TracingContext(mode)
    with torch._guards.tracing(context), torch._dynamo.utils.get_metrics_context():
        return compiler(gm, fakes)


def _chosen_at_first_call(
    stored: _Graph, metadata: Any, choose: Callable[[_Graph, list[Any]], _Graph]
) -> _Graph:
    """The stored graph may overwrite some tensors that were saved for it.

    If the first call retains the graph, the compiled code gets copies to overwrite from then on.
    """
    torch = sys.modules["torch"]
    donated, metadata.bw_donated_idxs = metadata.bw_donated_idxs or [], []
    chosen: _Graph | None = None

    @functools.wraps(stored)
    def call(inputs: list[Any]) -> Any:
        nonlocal chosen
        if donated and torch._C._autograd._get_current_graph_task_keep_graph():
            for place in donated:
                inputs[place] = torch._prims_common.clone_preserve_strides(inputs[place])
        elif chosen is None:
            metadata.bw_donated_idxs = donated
        if chosen is None:
            chosen = choose(stored, inputs)
        return chosen(inputs)

    return call
