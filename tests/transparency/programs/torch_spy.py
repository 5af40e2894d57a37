"""Reports the graphs that Inductor really lowers, and the C++ that it really builds."""

import atexit
import sys

import torch
import witness
from torch._dynamo.utils import compilation_time_metrics, counters
from torch._inductor import compile_fx, config, cpp_builder

_lower = compile_fx.fx_codegen_and_compile
_build = cpp_builder._run_compile_cmd
_inner = compile_fx._compile_fx_inner
_lowered = []


def _refusals():
    names = ("bypass", "pickle_error")
    return sum(counters["inductor"].get(f"fxgraph_cache_{name}", 0) for name in names)


@witness.spy_on(_lower)
def lower(graph, *args, **kwargs):
    _lowered.append(" ".join(str(node.target) for node in graph.graph.nodes)[:200])
    return _lower(graph, *args, **kwargs)


@witness.spy_on(_inner)
def inner(graph, *args, **kwargs):
    refusals, start, reason = _refusals(), len(_lowered), "error"
    witness.said()
    try:
        result = _inner(graph, *args, **kwargs)
        if any("is not cached" in message for message in witness.said()):
            reason = "undescribed"
        elif config.force_disable_caches or not config.fx_graph_cache:
            reason = "switched off"
        elif _refusals() > refusals or torch._functorch.config.bundled_autograd_cache:
            reason = "refused"
        else:
            reason = ""
        return result
    finally:
        while len(_lowered) > start:
            witness.compiled(_lowered.pop(), reason)


@witness.spy_on(_build)
def build(command, *args, **kwargs):
    reason = "error"
    try:
        _build(command, *args, **kwargs)
        reason = "switched off" if config.force_disable_caches else ""
    finally:
        # The precompiled header is the machine's own, and comes only with a kernel's compile.
        if not {"-E", "c++-header"} & set(command.split()):
            witness.compiled("a C++ library", reason)


def _report_traces():
    for _ in compilation_time_metrics.get("compile_attempt_0", ()):
        witness.compiled("a trace of Dynamo's")


# Most of torch's tests use other backends, or make sure that Dynamo traces.
if sys.argv != ["pytest"] and witness.DEVICE == "cpu":
    atexit.register(_report_traces)
compile_fx.fx_codegen_and_compile = lower
compile_fx._compile_fx_inner = inner
cpp_builder._run_compile_cmd = build
if witness.DEVICE == "cuda":
    import triton_spy  # noqa: F401
