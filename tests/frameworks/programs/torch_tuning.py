"""Inductor's records of timings and of GPU binaries, driven as its GPU code drives them."""

import os
from dataclasses import dataclass
from pathlib import Path

import probe
import triton
from torch._inductor import codecache, triton_bundler
from torch._inductor.codegen.multi_kernel import MultiKernelCall
from torch._inductor.runtime.autotune_cache import AutotuneCache


@dataclass(frozen=True)
class Choice:
    milliseconds: float

    def hash_key(self):
        return f"choice-{self.milliseconds}"


def best_config():
    configs = [triton.Config({"XBLOCK": size}, num_warps=4, num_stages=1) for size in (64, 128)]
    _, kernel = codecache.write("a kernel", "py")
    cache = AutotuneCache.create({}, kernel, "these configs")
    if (best := cache.read_best({}, configs)) is None:
        probe.compiling("best config")
        cache.save(best := configs[1], time_taken_ns=10**9)
    return best.kwargs["XBLOCK"]


def timings(inputs, milliseconds):
    def benchmark(choices):
        probe.compiling("timings")
        return {choice: milliseconds * choice.milliseconds for choice in choices}

    found = codecache.PersistentCache().lookup([Choice(1.0), Choice(2.0)], "mm", inputs, benchmark)
    return list(found.values())


def padding():
    cache = codecache.LocalCache()
    if cache.lookup("should pad") is None:
        probe.compiling("padding")
        cache.set_value("should pad", value=True)
    return cache.lookup("should pad")


def picked_kernel():
    """Inductor keeps this choice in its own directory, and makes it again if it has none."""
    call = MultiKernelCall.__new__(MultiKernelCall)
    call.picked_kernel, call._kernels = None, [None, None]
    call.cache_file_path = lambda: Path(codecache.cache_dir(), "choice.picked_kernel")
    call.load_cache()
    if call.picked_kernel is None:
        call.picked_kernel = 1
        call.store_cache()
    return call.picked_kernel


def bundled_binary():
    files = {"k.cubin": b"machine code", "__grp__k.json": b'"[REPLACE]/k.cubin"'}
    artifacts = [triton_bundler.TritonKernelArtifact(*file) for file in files.items()]
    kernel = triton_bundler.TritonKernelArtifacts("HASH", 0, artifacts)
    triton_bundler.TritonBundler.read_and_emit(triton_bundler.TritonBundle([kernel], []))
    group = Path(os.environ["TRITON_CACHE_DIR"], "HASH/__grp__k.json")
    return Path(group.read_text().strip('"')).read_text()


probe.run(
    lambda: [
        best_config(),
        timings("a", 1),
        timings("b", 10),
        padding(),
        picked_kernel(),
        bundled_binary(),
    ],
    lambda: [128, [1.0, 2.0], [10.0, 20.0], True, 1, "machine code"],
    plain=list,
)
