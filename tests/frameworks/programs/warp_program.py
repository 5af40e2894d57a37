"""Runs a kernel on the CPU, and compiles it for an H100."""

import os
import tempfile
from pathlib import Path

import probe
import warp as wp
from binaries import factor_in

SCALE = 3.25

wp.init()


def _spy(library, name):
    original = getattr(library, name)
    setattr(library, name, lambda *arguments: probe.compiling(name) or original(*arguments))


_spy(wp._src.context.runtime.llvm, "wp_compile_cpp")
_spy(wp._src.context.runtime.core, "wp_cuda_compile_program")


@wp.kernel(enable_backward=False)
def scale(x: wp.array(dtype=float)):
    x[wp.tid()] *= SCALE


def call():
    x = wp.ones(4, dtype=float, device="cpu")
    wp.launch(scale, dim=4, inputs=[x], device="cpu")
    with tempfile.TemporaryDirectory() as top:
        arch = int(os.environ.get("PROBE_ARCH", "90"))
        wp.compile_aot_module(scale.module, arch=arch, module_dir=f"{top}/out", use_ptx=False)
        (cubin,) = Path(top).rglob("*.cubin")
        return [float(x.numpy()[0]), factor_in(cubin.read_bytes())]


probe.run(call, lambda: [SCALE, SCALE], plain=list)
