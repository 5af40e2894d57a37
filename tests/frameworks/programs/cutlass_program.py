"""Compiles a kernel for an H100, and a function for the host, which it runs."""

import cutlass
import numpy as np
import probe
from binaries import factor_in
from cutlass import cute
from cutlass.base_dsl.diagnostics import CompilerDiagnosticSession

SCALE = 3.25

_enable = CompilerDiagnosticSession.enable
CompilerDiagnosticSession.enable = lambda session: probe.compiling("module") or _enable(session)


@cute.kernel
def scale(x: cute.Tensor):
    index, _, _ = cute.arch.thread_idx()
    x[index] = cute.math.sin(x[index]) * SCALE


@cute.jit
def launch(x: cute.Tensor):
    scale(x).launch(grid=(1, 1, 1), block=(32, 1, 1))


@cute.jit
def on_the_host(x: cute.Tensor):
    x[0] = x[0] * SCALE


def cubin_of(compiled):
    operations = compiled.ir_module.body.operations
    values = (each.attributes["value"] for each in operations if "value" in each.attributes)
    return max((getattr(value, "value_bytes", b"") for value in values), key=len)


def call():
    compiled = cute.compile(launch, cute.runtime.make_fake_compact_tensor(cutlass.Float32, (32,)))
    x = np.ones(4, np.float32)
    on_the_host(cute.runtime.from_dlpack(x))
    return [factor_in(cubin_of(compiled)), float(x[0])]


probe.run(call, lambda: [SCALE, SCALE], plain=list)
