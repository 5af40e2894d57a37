"""Small programs for test_ecosystem.py: `ecosystem_cases.py CASE`."""

import io
import os
import sys
import tempfile
from pathlib import Path

import probe

SOURCE = """
namespace { __device__ __noinline__ float hidden(float x) { return x * 3; } }
static __device__ float table[4];
__global__ void k(float* x) { int unused; x[0] = hidden(x[1]) + table[int(x[2])]++; }
"""


def cupy_log():
    from cupy_without_gpu import module_of

    module_of(SOURCE, ["-lineinfo"], log_stream=(log := io.StringIO()))
    return "never referenced" in log.getvalue()


def cupy_outputs():
    from cupy_without_gpu import compiler, module_of

    ptx, _ = compiler.compile_using_nvrtc(SOURCE, ("-lineinfo",), arch="90", method=None)
    return [len(each) > 0 for each in (ptx, module_of(SOURCE, to_ltoir=True))]


def cupy_assertion():
    from cupy_without_gpu import module_of

    source = "#include <cupy/carray.cuh>\n"
    source += "template <int N> __global__ void k(int x) { assert(x > N); }"
    names = list({f"k<{number}>" for number in range(8)})
    return len(module_of(source, name_expressions=names).mapping)


def cupy_installed_header():
    from binaries import factor_in
    from cupy_without_gpu import module_of

    folder = Path("site-packages/library").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "n.h").write_text(f"#define N {os.environ['N']}f")
    sources = (f"#include <n.h>\n__global__ void {k}(float* x) {{ *x *= N; }}" for k in "ab")
    return [factor_in(module_of(source, [f"-I{folder}"]).binary) for source in sources]


def cupy_header_of_a_built_in_macro():
    from binaries import factor_in
    from cupy_without_gpu import module_of

    folder = Path("site-packages/library").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "0x01").write_text(f"#define N {os.environ['N']}f")
    (folder / "n.h").write_text(
        "#define Q_(x) #x\n#define Q(x) Q_(x)\n#include Q(cudaArrayLayered)"
    )
    source = "#include <n.h>\n__global__ void k(float* x) { *x *= N; }"
    return factor_in(module_of(source, [f"-I{folder}"]).binary)


def cupy_libraries():
    from cupy_without_gpu import module_of

    headers = (
        "cuda_fp16.h",
        "cupy/complex.cuh",
        "cooperative_groups.h",
        "cub/block/block_reduce.cuh",
    )
    return len(module_of("".join(f"#include <{each}>\n" for each in headers) + SOURCE).binary) > 0


def cupy_error():
    from cupy_without_gpu import compiler, module_of

    try:
        module_of("__global__ void k() { nonsense; }")
    except compiler.CompileException as error:
        return "nonsense" in str(error)


def cupy_unstorable():
    from cupy_without_gpu import module_of

    return len(module_of(f"__device__ char day[] = __DATE__; {SOURCE}").binary) > 0


def cutlass_kept_ptx():
    import cutlass
    from cutlass import cute

    @cute.kernel
    def kernel(x: cute.Tensor):
        x[0] = x[1]

    @cute.jit
    def launch(x: cute.Tensor):
        kernel(x).launch(grid=(1, 1, 1), block=(32, 1, 1))

    x = cute.runtime.make_fake_compact_tensor(cutlass.Float32, (32,))
    return ".entry" in cute.compile(launch, x, options="--keep-ptx").__ptx__


def cutlass_stages():
    import cutlass
    from binaries import factor_in
    from cutlass import compiler, cute

    @cute.kernel
    def kernel(x: cute.Tensor):
        x[0] = x[1] * 3.25

    @cute.jit
    def launch(x: cute.Tensor):
        kernel(x).launch(grid=(1, 1, 1), block=(32, 1, 1))

    x = cute.runtime.make_fake_compact_tensor(cutlass.Float32, (32,))
    made = cute.compile_to(compiler.ArtifactType.Object, launch, x)
    binary = bytes(made.get_data())
    return [factor_in(binary[binary.index(b"\x7fELF", 1) :]), len(made.metadata)]


def cutlass_tvm_ffi():
    import numpy as np
    from cutlass import cute

    @cute.jit
    def double(x: cute.Tensor):
        x[0] = x[0] * 2

    x = np.full(4, 3, np.float32)
    given = cute.runtime.from_dlpack(x, enable_tvm_ffi=True)
    cute.compile(double, given, options="--enable-tvm-ffi")(x)
    return float(x[0])


def warp_header():
    import warp as wp

    folder = Path(os.environ["HOME"])
    (folder / "n.h").write_text(f"return {os.environ['N']};")
    wp.set_module_options({"cpu_compiler_flags": f"-I{folder}", "enable_backward": False})

    @wp.func_native('#include "n.h"\n')
    def native() -> float: ...

    @wp.kernel
    def kernel(x: wp.array(dtype=float)):
        x[0] = native()

    x = wp.zeros(1, dtype=float, device="cpu")
    wp.launch(kernel, dim=1, inputs=[x], device="cpu")
    return float(x.numpy()[0])


def _warp_cubin(kernel):
    import warp as wp

    wp.init()
    folder = Path(tempfile.mkdtemp(), "out")
    wp.compile_aot_module(kernel.module, arch=90, module_dir=folder, use_ptx=False)
    (cubin,) = folder.glob("*.cubin")
    return cubin.read_bytes()


def warp_local_header():
    import warp as wp
    from binaries import factor_in

    Path("local.h").write_text(f"return {os.environ['N']}f;")

    @wp.func_native('#include "local.h"\n')
    def native() -> float: ...

    @wp.kernel(enable_backward=False)
    def kernel(x: wp.array(dtype=float)):
        x[0] *= native()

    return factor_in(_warp_cubin(kernel))


def warp_tiles():
    import warp as wp

    wp.config.kernel_cache_dir = tempfile.mkdtemp()

    @wp.kernel(enable_backward=False)
    def kernel(x: wp.array2d(dtype=float), y: wp.array2d(dtype=wp.vec2f)):
        tile = wp.tile_load(x, shape=(8, 8))
        wp.tile_store(x, wp.tile_matmul(tile, tile))
        signal = wp.tile_load(y, shape=(1, 512))
        wp.tile_fft(signal)
        wp.tile_store(y, signal)

    return _warp_cubin(kernel).startswith(b"\x7fELF")


def warps_own_tests():
    import importlib
    import unittest

    modules = (importlib.import_module(f"warp.tests.{name}") for name in sys.argv[2:])
    tests = unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromModule, modules))
    result = unittest.TextTestRunner().run(tests)
    return [result.testsRun, sorted(str(test) for test, _ in result.errors + result.failures)]


os.chdir(os.environ["HOME"])  # Line information and IR hold the working directory.
probe.record("value", value=globals()[sys.argv[1]]())
