"""Compilers for CUDA that have no adapter. The argument names the case."""

import functools
import os
import sys

import cupy
import numpy
import probe
from cupy.cuda import compiler, function

import hotstart

SOURCE = 'extern "C" __global__ void scale(float* x) { x[threadIdx.x] *= FACTOR; }'


def count_compiles():
    original = compiler._NVRTCProgram.compile

    @functools.wraps(original)
    def spy(program, *args, **kwargs):
        if "__global__" in program.src:  # Else CuPy only asks for the compiler's version.
            probe.compiling("nvrtc")
        return original(program, *args, **kwargs)

    compiler._NVRTCProgram.compile = spy


def launch(image, factor):
    module = function.Module()
    module.load(image)
    x = cupy.asarray(numpy.arange(8, dtype="float32"))
    module.get_function("scale")((1,), (8,), (x,))
    probe.run(x.get, lambda: numpy.arange(8.0) * factor)


def arrays():
    def compute(xp):
        x = xp.arange(64, dtype="float32").reshape(8, 8)
        return xp.sort(xp.tanh(x / 64).sum(axis=0) + x.cumsum(axis=1)[:, -1])

    count_compiles()
    probe.run(lambda: compute(cupy), lambda: compute(numpy))


@hotstart.jit_cache(persist=True)
def build(source, factor, arch):
    return compiler.compile_using_nvrtc(source, (f"-DFACTOR={factor}",), arch)[0]


def persistent(factor):
    count_compiles()
    launch(build(SOURCE, int(factor), cupy.cuda.Device().compute_capability), int(factor))


def driver():
    """The driver compiles PTX as it loads it, and adds a file to its directory when it does."""

    def files():
        return sum(len(names) for *_, names in os.walk(os.environ["CUDA_CACHE_PATH"]))

    ptx, _ = compiler._NVRTCProgram(SOURCE).compile(("-DFACTOR=3", "-arch=compute_75"))
    before = files()
    launch(ptx, 3)
    if files() > before:
        probe.compiling("driver")


def numba_cuda():
    from numba import cuda

    @cuda.jit(cache=True)
    def triple(x):
        x[cuda.grid(1)] *= 3

    x = cuda.to_device(numpy.arange(8.0))
    triple[1, 8](x)
    if triple.stats.cache_misses:
        probe.compiling("triple")
    probe.run(x.copy_to_host, lambda: numpy.arange(8.0) * 3)


globals()[sys.argv[1]](*sys.argv[2:])
