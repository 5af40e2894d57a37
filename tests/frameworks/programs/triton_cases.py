"""Uses of Triton's compiler that need no GPU. The argument names the case."""

import gc
import os
import pickle
import shutil
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import probe
import triton
import triton.language as tl
import triton_spies
from triton import compile as bound_early
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource
from triton.runtime import build, cache

import hotstart

H100 = GPUTarget("cuda", 90, 32)
STUB = """
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "stub", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_stub(void) { return PyModule_Create(&module); }
"""
GENERATED = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math

@triton_heuristics.pointwise(
    size_hints={"x": 64},
    filename=__file__,
    triton_meta={
        "signature": {"data": "*fp32", "xnumel": "i32", "XBLOCK": "constexpr"},
        "device": DeviceProperties("cuda", 0, 132, 90, 9, 65536, 2048, 1024, 32),
        "constants": {},
        "configs": [{(0,): [["tt.divisibility", 16]]}],
    },
    inductor_meta={"grid_type": "Grid1D", "kernel_name": "fused", "mutated_arg_names": ["data"]},
)
@triton.jit
def fused(data, xnumel, XBLOCK: tl.constexpr):
    x = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    value = triton_helpers.maximum(libdevice.tanh(tl.load(data + x, x < xnumel)), 0.0)
    tl.store(data + x, tl_math.exp(value), x < xnumel)
"""


@triton.jit
def fill(out, value: tl.constexpr):
    tl.store(out, value)


def source(value=12345, kind="*i32"):
    return ASTSource(fill, {"out": kind, "value": "constexpr"}, {"value": value})


def kernel(value=12345, target=H100, **options):
    return triton.compile(source(value), target=target, options=options)


def plain():
    compiled = kernel()
    probe.record("kernel", ptx=compiled.asm.get("ptx"), parts=sorted(compiled.asm))
    build.compile_module_from_src(STUB, "stub")


def variants():
    for target in (H100, GPUTarget("cuda", 80, 32), GPUTarget("hip", "gfx942", 64)):
        assert kernel(target=target).metadata.target == target
    assert kernel(num_warps=8).metadata.num_warps == 8
    assert "st.global.b16" in triton.compile(source(kind="*i16"), target=H100).asm["ptx"]


def from_files():
    """The files are in the job's directory, which is another in each run."""
    ir = kernel().asm["ttir"]
    libdevice = dict(kernel().metadata.extern_libs)["libdevice"]
    kernel(extern_libs={"libdevice": os.path.abspath(shutil.copy(libdevice, "."))})
    for value in ("111", "222"):
        Path("fill.ttir").write_text(ir.replace("12345", value))
        assert value in triton.compile(os.path.abspath("fill.ttir"), target=H100).asm["ptx"]
        assert value in kernel(ir_override=os.path.abspath("fill.ttir")).asm["ptx"]


def threads():
    barrier = threading.Barrier(4)

    def compile_together(_):
        barrier.wait()
        return kernel().kernel

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(compile_together, range(4)))) == 1


def files_outlive_eviction():
    held = kernel()
    for value in range(12):
        kernel(value)
        gc.collect()
    assert Path(held.metadata_group["fill.cubin"]).read_bytes() == held.kernel


class OwnManager(cache.FileCacheManager):
    def put_group(self, filename, group):
        probe.record("own manager")
        return super().put_group(filename, group)


def with_own_manager():
    triton.knobs.cache.manager_class = OwnManager
    kernel()


def store_unloadable():
    """Leaves intact entries that Triton cannot load, by ending before it tries."""
    add_stages, build_stub = CUDABackend.add_stages, build._build

    def add_bad_stage(backend, stages, *arguments):
        add_stages(backend, stages, *arguments)
        stages["sass"] = lambda *_: b"\xff is not text"
        triton.compiler.compiler.CompiledKernel = lambda *_: sys.exit()  # The key is made by now.

    def build_bad_stub(*arguments, **keywords):
        path = build_stub(*arguments, **keywords)
        Path(path).write_text("not a library")
        return path

    triton_spies.replace(CUDABackend, "add_stages", add_bad_stage)
    build._build = build_bad_stub
    build._load_module_from_path = lambda *_: sys.exit()
    for step in (kernel, lambda: build.compile_module_from_src(STUB, "stub")):
        try:
            step()
        except SystemExit:
            continue


def stub_with_header():
    Path("own.h").write_text(STUB)
    build.compile_module_from_src('#include "own.h"', "stub", include_dirs=["."])


def undescribable():
    class Opaque:
        number = 7

        def __init__(self):
            self.stream = (n for n in range(3))

    @triton.jit
    def read(out, opaque: tl.constexpr):
        tl.store(out, opaque.number)

    signature = {"out": "*i32", "opaque": "constexpr"}
    triton.compile(ASTSource(read, signature, {"opaque": Opaque()}), target=H100)


def warns():
    @triton.jit
    def choose():
        tl.where(tl.full((4,), 0, tl.uint32), 1.0, 2.0)

    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        compiled = triton.compile(ASTSource(choose, {}), target=H100)
    texts = [str(each.message) for each in given if "tl.where" in str(each.message)]
    probe.record("warnings", texts=texts, parts=sorted(compiled.asm))


def wrong_kernel():
    try:
        kernel("text")
    except triton.CompilationError:
        return
    raise AssertionError("it compiled")


def refused_by_triton():
    @triton.jit
    def calls_python(out):
        tl.store(out, getattr(source, "value", 1))

    try:
        triton.compile(ASTSource(calls_python, {"out": "*i32"}), target=H100)
    except (AssertionError, RuntimeError) as error:
        probe.record("refusal", kind=type(error).__name__)


def install_and_uninstall():
    stock = (triton.compile, cache.triton_key, build.get_cache_manager)
    stock_key = cache.triton_key()
    hotstart.install()
    assert cache.triton_key() == stock_key
    ours = bound_early(source(), target=H100)
    hotstart.uninstall()
    assert (bound_early, cache.triton_key, build.get_cache_manager) == stock
    theirs = kernel()
    assert ours.asm == theirs.asm
    assert ours.metadata._replace(hash="") == theirs.metadata._replace(hash="")


def patched_before_install():
    """With one of Triton's own methods, which PATCH names."""
    triton.language.tensor.__add__ = getattr(triton.language.tensor, os.environ["PATCH"])
    sys.path.append(Path("nowhere"))
    hotstart.install()
    kernel()


def start_up_work():
    def watch(event, arguments):
        if event == "subprocess.Popen" or (event == "open" and "libtriton" in str(arguments[0])):
            probe.record("costly", what=str(arguments[0]))

    sys.addaudithook(watch)
    kernel()
    probe.record("key", value=cache.triton_key())


def beside_inductor():
    from torch._inductor.runtime.triton_heuristics import triton_cache_dir, triton_hash_to_path_key

    def binary_of(compiled):
        return Path(triton_cache_dir(0), triton_hash_to_path_key(compiled.hash), "fill.cubin")

    for directory in ("after a compile", "after a hit"):
        os.environ["TRITON_CACHE_DIR"] = os.path.abspath(directory)
        compiled = kernel()
        assert binary_of(compiled).read_bytes() == compiled.kernel
    os.truncate(binary_of(compiled), 100)
    assert binary_of(kernel()).read_bytes() == compiled.kernel

    ours = sorted(path.name for path in binary_of(compiled).parents[1].rglob("*"))
    manager = cache.FileCacheManager(binary_of(compiled).parent.name)
    assert manager.get_group("fill.json") == kernel().metadata_group
    assert ours == sorted([manager.key, "__grp__fill.json", *compiled.metadata_group])


def compiled_by_a_worker():
    from torch._inductor import codecache
    from torch._inductor.runtime import compile_tasks, triton_helpers

    triton_helpers.set_driver_to_gpu = lambda: None  # Older releases ask for a GPU even here.
    module = codecache.PyCodeCache.load(GENERATED)
    return compile_tasks._worker_compile_triton(lambda: module.fused, {}, {})[0]


def loaded_late():
    """The launcher keeps a path, and not the kernel. Meanwhile other entries push that one out."""

    tuner = compiled_by_a_worker()
    launchers = [result.kernel for result in tuner.compile_results]
    for value in range(3):
        kernel(value)
        gc.collect()
    assert launchers
    for launcher in launchers:
        assert Path(launcher.cubin_path).read_bytes() == launcher.cubin_raw


def packaged():
    """With a kernel that was a hit before the capture began, and one that is compiled in it."""
    import torch._inductor.runtime.triton_heuristics  # noqa: F401
    from torch.compiler import _runtime_cache, _triton_runtime_cache

    os.environ["TRITON_CACHE_DIR"] = os.path.abspath("captured")
    before = kernel()
    with _runtime_cache.capture_scope():
        inside = kernel(7)
        package = _triton_runtime_cache.export_runtime_cache()
    assert before.kernel in package
    assert inside.kernel in package


def knobs():
    """Which settings change a kernel's key. None is in Triton's own, nor changes this kernel."""
    plain = kernel().hash
    novelty = type(triton.knobs.nvidia).novelty = triton.knobs.env_bool("a knob of a later release")
    names = ["AMDGCN_SCALARIZE_PACKED_FOPS", "TRITON_ALLOW_NON_CONSTEXPR_GLOBALS", "TRITON_HOME"]
    names += ["TRITON_PRINT_AUTOTUNING", novelty.key]

    def changes(name):
        with mock.patch.dict(os.environ, {name: "1"}):
            return kernel().hash != plain

    probe.record("changes the key", names=list(filter(changes, names)))


def in_inductors_worker():
    """A kernel as Inductor writes one, compiled as its workers do, and bundled for its graph."""
    from torch._inductor.triton_bundler import TritonBundler

    TritonBundler.begin_compile()
    tuner = compiled_by_a_worker()
    results = pickle.loads(pickle.dumps(tuner)).compile_results
    bundle, _ = TritonBundler.collect()

    assert tuner.is_statically_launchable()
    files = (file for each in bundle.kernel_artifacts for file in each.artifacts)
    bundled = [file.payload for file in files if file.filename.endswith(".cubin")]
    assert bundled == [result.kernel.cubin_raw for result in results]
    probe.record("binaries", hashes=[result.kernel.hash for result in results])


triton_spies.install()
probe.run(lambda: globals()[sys.argv[1]]() or [], list, plain=list)
