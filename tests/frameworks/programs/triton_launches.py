"""Launches kernels through Triton's own driver and stubs. The argument names the case.

Without a GPU the stubs call triton_libcuda.c, and a result is the number of launches.
"""

import ctypes
import os
import sys
from types import SimpleNamespace

import probe
import triton
import triton.language as tl
import triton_spies
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.backends.nvidia.driver import CudaDriver, CudaLauncher, CudaUtils
from triton.compiler import ASTSource
from triton.runtime import driver

import hotstart

SIZE = 64


@triton.jit
def double(source, result, size, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(source + offsets, mask=offsets < size)
    tl.store(result + offsets, x * 2, mask=offsets < size)


class DriverWithoutTorch(CudaDriver):
    def __init__(self):
        self.utils = CudaUtils()
        self.launcher_cls = CudaLauncher
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda _device: 0
        self.get_device_capability = lambda _device: (9, 0)

    def get_device_interface(self):
        return SimpleNamespace(get_device_properties=lambda _device: SimpleNamespace(name="H100"))


if probe.DEVICE == "cuda":
    import torch

    source = torch.arange(SIZE, dtype=torch.float32, device="cuda")
    result = torch.zeros_like(source)
    expected = (source * 2).tolist()
else:
    # Triton would spend seconds importing it, only to ask whether an argument is a tensor.
    sys.modules["torch"] = SimpleNamespace(Tensor=type("Tensor", (), {}))
    libcuda = ctypes.CDLL(os.environ["TRITON_LIBCUDA_PATH"] + "/libcuda.so.1")
    source = result = triton.MockTensor(tl.float32)
    expected = ["launched"]


def launch(kernel, **constants):
    if probe.DEVICE == "cuda":
        result.zero_()
    else:
        launches = ctypes.c_int.in_dll(libcuda, "launches")
        launches.value = 0
    kernel[lambda meta: (SIZE // meta["block"],)](source, result, SIZE, **constants)
    return result.tolist() if probe.DEVICE == "cuda" else ["launched"][: launches.value]


def plain():
    return launch(double, block=32)


def tuned(*, meet=lambda: None, cache_results=True):
    def time_kernel(call, quantiles):
        meet()
        call()
        return [next(timings)] * len(quantiles)

    timings = iter([2.0, 1.0])
    configs = [triton.Config({"block": 16}), triton.Config({"block": 32})]
    tune = triton.autotune(configs, ["size"], do_bench=time_kernel, cache_results=cache_results)
    kernel = tune(double)
    answer = launch(kernel)
    assert kernel.best_config == configs[1]
    return answer


def tuned_without_caching():
    return tuned(cache_results=False)


def tuned_on_another_model():
    model = SimpleNamespace(name="another model")
    interface = SimpleNamespace(get_device_properties=lambda _device: model)
    driver.active.get_device_interface = lambda: interface
    return tuned()


def tuned_with_a_collective():
    """Neither rank gets through its first timing until the other is in its own."""
    pipes = [os.environ["MEETING_PLACE"]]

    def meet():
        if pipes:
            os.close(
                os.open(pipes.pop(), os.O_RDONLY if os.environ["RANK"] == "0" else os.O_WRONLY)
            )

    return tuned(meet=meet)


def store_code_for_another_gpu():
    signature = {"source": "*fp32", "result": "*fp32", "size": "i32", "block": "constexpr"}
    architecture = 90 if driver.active.get_current_target().arch < 90 else 80
    target = GPUTarget("cuda", architecture, 32)
    foreign = triton.compile(ASTSource(double, signature, {"block": 64}), target=target)
    triton_spies.replace(CUDABackend, "make_cubin", lambda *_: foreign.kernel)
    double.warmup(source, result, SIZE, block=32, grid=(1,))
    return expected


def installed_after_a_launch():
    launch(double, block=16)
    hotstart.install("triton")
    return launch(double, block=64)


def main():
    if probe.DEVICE != "cuda":
        driver.set_active(DriverWithoutTorch())
    return globals()[sys.argv[1]]()


triton_spies.install()
probe.run(main, lambda: expected, plain=list, later_call=plain)
