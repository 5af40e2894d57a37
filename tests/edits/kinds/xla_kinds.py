"""PyTorch/XLA on its CPU device. Small numbers are a graph's inputs, so these change its shapes."""

from subjects.numba_subject import SUBJECT

from kinds import Adapter, Edit, one_of

ADAPTER = Adapter(
    "xla",
    SUBJECT,  # Any will do.
    imports="",
    prelude="""
        import os

        import torch
        import torch_xla
        from torch_xla.debug import metrics

        def on_device(function):
            result = function(torch.arange(1.0, 5).to(torch_xla.device()))
            torch_xla.sync()
            return result.cpu()

        def lookups():
            counters = ("PersistentCacheHit", "UncachedCompile")
            return [metrics.counter_value(name) or 0 for name in counters]
    """,
    # Without the second it may ask a cloud's metadata server for a TPU.
    for_all={"PJRT_DEVICE": "CPU", "TPU_SKIP_MDS_QUERY": "1"},
    # Importing torch_xla imports Inductor, whose adapter needs a later torch.
    expected_warning="the adapter does not fit torch 2.7",
    suite="xla",
)


def _program(expression, *before):
    return "\n".join([*before, f"def result(): return on_device(lambda x: {expression})", ""])


def _helper(times=2, rows=2):
    return f"def tiled(x, rows={rows}):\n    return x.repeat(rows, {times})"


_CALLER = _program("helper.tiled(x)", "import helper")
_FUNCTIONS = one_of("sin", "cos", "exp", "log")
# The fast maximum passes over a NaN.
_NAN = "x.maximum((-x).sqrt())"
_FLAG = "--xla_cpu_enable_fast_min_max=$value"
_SWITCH = one_of("false", "true")

EDITS = [
    Edit("code", "function", _program("x.$value()"), _FUNCTIONS),
    Edit("code", "callee", _CALLER, files={"helper.py": _helper(times="$value")}),
    Edit("constant", "global", _program("x.repeat(TIMES)", "TIMES = $value")),
    Edit("default", "callee's parameter", _CALLER, files={"helper.py": _helper(rows="$value")}),
    Edit("closure", "size", _program("make($value)(x)", "make = lambda n: lambda x: x.repeat(n)")),
    Edit(
        "registration",
        "operator",
        _program(
            "ours(x)",
            "from torch_xla.core import xla_op_registry",
            "ours = xla_op_registry.register('ours', lambda x: x.$value())",
        ),
        _FUNCTIONS,
    ),
    Edit(
        "setting",
        "default type",
        _program("torch.ones(4, device=x.device) / 3 + x", "torch.set_default_dtype(torch.$value)"),
        one_of("float32", "float64"),
    ),
    Edit("variable", "XLA_FLAGS", _program(_NAN), _SWITCH, environment={"XLA_FLAGS": _FLAG}),
    Edit(
        "variable",
        "XLA_FLAGS after the import",
        _program(_NAN, f"os.environ['XLA_FLAGS'] = '{_FLAG}'"),
        _SWITCH,
    ),
    Edit("library", "callee", _CALLER, files={"site-packages/helper.py": _helper(times="$value")}),
]
