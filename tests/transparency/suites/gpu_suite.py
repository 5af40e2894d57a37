"""The parts that need an NVIDIA GPU: those of the other suites, moved there, and some more."""

import dataclasses

from suites import jax_suite, torch_suite, triton_suite

# What a compiler chooses by timing can differ between two runs, and with it the rounding.
_REPEATABLE = {
    "TORCHINDUCTOR_DETERMINISTIC": "1",
    "XLA_FLAGS": "--xla_gpu_deterministic_ops --xla_gpu_autotune_level=0",
}
# The spies cannot see into Inductor's compile workers.
_VARIABLES = {"JAX_PLATFORMS": "cuda,cpu", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


def _on_gpu(part, variables=_REPEATABLE, **more):
    return dataclasses.replace(
        part,
        name=f"gpu-{part.name}",
        device="cuda",
        environment=part.environment | _VARIABLES | variables,
        in_slice=False,
        **more,
    )


def _torch(name, *names, one_in, at_least):
    names = (f"inductor/test_{file}" for file in names)
    return _on_gpu(torch_suite.files(name, *names, at_least=at_least), {}, one_in=one_in)


def _triton(name, *names, one_in=1, at_least):
    return _on_gpu(triton_suite.files(name, *names, at_least=at_least), {}, one_in=one_in)


def _jax(name, *names, one_in=1, at_least, **more):
    return _on_gpu(jax_suite.files(name, *names, at_least=at_least, **more), {}, one_in=one_in)


PARTS = [
    _torch("triton-kernels", "triton_kernels", one_in=4, at_least=1),
    _torch("cudagraph-trees", "cudagraph_trees", one_in=3, at_least=1),
    _torch("repro", "cuda_repro", "multi_kernel", one_in=4, at_least=1),
    _triton("language", "language/test_core", one_in=40, at_least=1),
    _triton(
        "runtime", *(f"runtime/test_{n}" for n in ("cache", "autotuner", "launch")), at_least=1
    ),
    _jax("jit", "api", "python_callback", "aot", only="JitTest or Callback or Aot", at_least=1),
    _jax("libraries", "linalg", "nn", "pallas/pallas", one_in=12, at_least=1),
    *(_on_gpu(part) for part in (*torch_suite.PARTS, *jax_suite.PARTS) if part.program),
    *(_on_gpu(torch_suite.program(name)) for name in ("cudagraphs", "flex")),
    *(_on_gpu(torch_suite.program(name), {}) for name in ("autotune", "kernels")),
    _on_gpu(jax_suite.program("pallas"), {}),
]
