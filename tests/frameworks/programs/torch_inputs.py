"""What a compile reads from outside its graph. The first argument names the case."""

import importlib
import json
import os
import pkgutil
import sys

import probe
import torch
import torch_spy  # noqa: F401
from torch._dynamo.utils import counters
from torch._inductor import codecache

import hotstart

SOURCE = '#include <answer.h>\nextern "C" int answer() { return ANSWER; }'


def library(expected, *flags):
    """A kernel whose result is whatever the header that it finds says."""
    if home := os.environ.get("TOOLKIT"):
        importlib.import_module("torch.utils.cpp_extension").CUDA_HOME = home
    codecache._get_cpp_prefix_header = lambda device: None  # Saves time.
    load = codecache.CppCodeCache.load
    probe.run(lambda: load(SOURCE, extra_flags=flags).answer(), lambda: int(expected), plain=int)


def wave(x):
    return x.sin() * 3


def packaged():
    """Under TORCH_CACHING_PRECOMPILE."""
    x = torch.linspace(-1, 1, 64)
    probe.run(lambda: torch.compile(wave)(x), lambda: wave(x))
    torch._dynamo.precompile_context.PrecompileContext.save_to_dynamo_cache()
    probe.record("counters", **counters["dynamo_cache"])


def installed_late(factor):
    """The dispatcher has the kernel already, and will not give it back."""
    kernels = torch.library.Library("inputs", "DEF")
    kernels.define("scale(Tensor x) -> Tensor")
    kernels.impl("scale", lambda x: x * int(factor), "CompositeImplicitAutograd")
    hotstart.install()
    x = torch.arange(4.0)
    probe.run(
        lambda: torch.compile(lambda x: torch.ops.inputs.scale(x))(x), lambda: x * int(factor)
    )


def assigned_before_install(change):
    """Only torch's own functions and constants take part, so no foreign code gives it away."""
    from torch._inductor.codegen import cpp

    function, integer = torch.sin, torch.int16
    if change == "function":
        cpp.CppOverrides.sin, function = vars(cpp.CppOverrides)["cos"], torch.cos
    elif change == "item":
        cpp.DTYPE_TO_CPP[torch.int16], integer = "int8_t", torch.int8
    elif change == "constant":
        cpp.DTYPE_TO_CPP, integer = cpp.DTYPE_TO_CPP | {torch.int16: "uint8_t"}, torch.uint8
    importlib.import_module("torch._inductor.wrapper_benchmark")  # Its constants name TMPDIR.
    hotstart.install()
    x = torch.arange(4.0)
    compiled = torch.compile(lambda x: x.sin() + (x * 100).short(), options={"cpp.simdlen": 1})
    probe.run(lambda: compiled(x), lambda: function(x) + (x * 100).int().to(integer))


def patched_between_compiles():
    """A table changes in the process, after the first key has searched it."""
    from torch._inductor import lowering

    def twice(compile):
        first = compile(wave)(x)
        lowering.register_lowering(torch.ops.aten.sin.default)(lambda x: lowering.mul(x, 7))
        torch._dynamo.reset()
        return torch.stack([first, compile(wave)(x)])

    x = torch.arange(4.0)
    probe.run(lambda: twice(torch.compile), lambda: torch.stack([wave(x), x * 21]))


def torchs_own_code():
    """With all of the compiler loaded."""
    from torch._inductor import codegen, fx_passes, kernel

    for package in (codegen, fx_passes, kernel):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            if not module.ispkg:
                importlib.import_module(module.name)
    for passes in (fx_passes.pre_grad, fx_passes.joint_graph, fx_passes.post_grad):
        passes.lazy_init()
    details = codecache.FxGraphHashDetails(torch.fx.symbolic_trace(wave), [], {}, [])
    found = json.loads(details.hotstart)["python"]
    probe.run(
        lambda: sorted(found),
        lambda: ["torch._inductor.compile_fx.fx_codegen_and_compile"],
        plain=list,
    )


globals()[sys.argv[1]](*sys.argv[2:])
