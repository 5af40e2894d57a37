"""Compiles a kernel for an H100, with the headers that CuPy's own kernels include."""

import probe
from binaries import factor_in
from cupy_without_gpu import module_of

SCALE = 3.25
SOURCE = f"""
#include <cupy/complex.cuh>
#include <cupy/carray.cuh>
#include <cupy/atomics.cuh>
#include <cupy/math_constants.h>
template <class T> __global__ void scale(CArray<T, 1> x) {{ x[threadIdx.x] *= {SCALE}f; }}
"""


def call():
    module = module_of(SOURCE, name_expressions=["scale<float>"])
    assert module.mapping["scale<float>"].encode() in module.binary
    return factor_in(module.binary)


probe.run(call, lambda: SCALE, plain=float)
