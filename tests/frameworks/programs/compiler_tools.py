"""Builds with a tool that starts a compiler, in a folder with a random name, and prints the result.

Usage: compiler_tools.py TOOL NUMBER. The number goes into the source, and comes out of the build.
Before it come the seconds for which the tool waited for its compilers.
"""

import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def with_cffi(folder, number):
    import cffi

    ffi = cffi.FFI()
    ffi.cdef("int answer(void);")
    ffi.set_source("built", f"int answer(void) {{ return {number}; }}")
    ffi.compile(tmpdir=str(folder))
    return importlib.import_module("built").lib.answer()


def with_cython(folder, number):
    from Cython.Build import cythonize
    from setuptools import setup

    (folder / "built.pyx").write_text(f"def answer():\n    return {number}\n")
    os.chdir(folder)
    setup(ext_modules=cythonize("built.pyx"), script_args=["build_ext", "--inplace"])
    return importlib.import_module("built").answer()


def with_ffcx(folder, number):
    import basix.ufl
    import numpy as np
    import ufl
    from ffcx.codegeneration.jit import compile_forms

    mesh = ufl.Mesh(basix.ufl.element("Lagrange", "interval", 1, shape=(1,)))
    (form,), module, _ = compile_forms([number * ufl.dx(mesh)], cache_dir=folder)
    total, corners, ffi = np.zeros(1), np.array([0.0, 0, 0, 1, 0, 0]), module.ffi
    result, points = (ffi.cast("double*", array.ctypes.data) for array in (total, corners))
    form.form_integrals[0].tabulate_tensor_float64(result, *[ffi.NULL] * 2, points, *[ffi.NULL] * 3)
    return round(total[0])


def with_torch(_, number, cuda_sources=None):
    """In an emptied folder of one name, since the code of torch's macros has the file's name."""
    import torch
    from torch.utils.cpp_extension import load_inline

    source = f"""
        #include <torch/library.h>
        TORCH_LIBRARY(built, m) {{ m.def("answer", []() -> int64_t {{ return {number}; }}); }}
    """
    options = {"is_python_module": False, "no_implicit_headers": True}
    os.environ["TORCH_EXTENSIONS_DIR"] = os.path.abspath("extensions")
    shutil.rmtree("extensions", ignore_errors=True)
    load_inline("built", source, cuda_sources, **options)
    return torch.ops.built.answer()


def with_torch_cuda(folder, number):
    os.environ["TORCH_CUDA_ARCH_LIST"] = "9.0"
    return with_torch(folder, number, f"__global__ void fill(int* out) {{ *out = {number}; }}")


def with_deep_gemm(folder, number):
    """Its command line, through a shell as its C++ does it. The kernel is a stand-in."""
    source, cubin = folder / "kernel.cu", folder / "kernel.cubin"
    source.write_text(f'extern "C" __global__ void answer_{number}(int* out) {{ *out = 1; }}')
    flags = (
        "-std=c++20 --diag-suppress=39,161,174,177,186,940"
        " --ptxas-options=--register-usage-level=10"
        " --compiler-options=-fPIC,-O3,-fconcepts,-Wno-deprecated-declarations,-Wno-abi"
        " --gpu-architecture=sm_90a -cubin -O3 --expt-relaxed-constexpr --expt-extended-lambda"
    )
    subprocess.run(f"nvcc {source} -o {cubin} {flags} 2>&1", shell=True, check=True)
    return _number_in(cubin.read_bytes())


def _number_in(binary):
    return int(re.search(rb"answer_(\d+)", binary)[1])


def with_flashinfer(_, number):
    """One of its own activation kernels, under a name that has the number. Its folder is fixed."""
    os.environ["FLASHINFER_CUDA_ARCH_LIST"] = "9.0a"
    os.environ["FLASHINFER_WORKSPACE_BASE"] = os.path.abspath("workspace")
    shutil.rmtree("workspace", ignore_errors=True)
    from flashinfer.jit import activation

    name = f"answer_{number}"
    function = activation.act_func_def_str["silu"].replace("silu", name)
    activation.act_func_def_str[name] = function
    module = activation.gen_act_and_mul_module(name)
    module.build(verbose=False)
    return _number_in(module.get_library_path().read_bytes())


def with_tilelang(folder, number):
    os.environ["TILELANG_CACHE_DIR"] = str(folder)
    import tilelang
    import tilelang.language as tl

    @tl.prim_func
    def kernel(x: tl.Tensor((128,), "float32")):
        with tl.Kernel(1, threads=128):
            for i in tl.Parallel(128):
                x[i] = x[i] * 3

    named = kernel.with_attr("global_symbol", f"answer_{number}")
    tilelang.compile(named, target={"kind": "cuda", "arch": "sm_90a"})
    (library,) = folder.rglob("*.so")
    return _number_in(library.read_bytes())


def with_sglang(folder, number):
    """A kernel of its own, through its loader, which builds in a folder with a random name."""
    os.environ["SGLANG_JIT_CACHE_DIR"] = str(folder)
    import torch
    from sglang.kernels.jit.utils import load_jit

    torch.cuda.get_device_capability = lambda *_: (9, 0)
    wrappers = [(f"answer_{number}", f"add_constant<{number}>")]
    load_jit("answer", cuda_files=["elementwise/add_constant.cuh"], cuda_wrappers=wrappers)
    (library,) = folder.rglob("*.so")
    return _number_in(library.read_bytes())


class _TimedPopen(subprocess.Popen):
    """Counts the time of the children that name a source, an object or a build file."""

    seconds = 0.0

    def __init__(self, args, *rest, **options):
        builds = re.search(r"\.(c|cc|cpp|cu|o)\b|ninja(?!.*--version)", str(args))
        self._started = time.perf_counter() if builds else None
        super().__init__(args, *rest, **options)

    def wait(self, timeout=None):
        status = super().wait(timeout)
        if self._started is not None:
            _TimedPopen.seconds += time.perf_counter() - self._started
            self._started = None
        return status


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.path.insert(0, temporary)
        subprocess.Popen = _TimedPopen
        answer = globals()[f"with_{sys.argv[1]}"](Path(temporary), int(sys.argv[2]))
        print(_TimedPopen.seconds, answer)
