"""Counts what Triton really does, below every cache: assembling, building and timing."""

import probe
from triton.backends.nvidia.compiler import CUDABackend
from triton.runtime import build
from triton.runtime.autotuner import Autotuner


def _spy(owner, name, label):
    original = getattr(owner, name)

    def spy(*arguments, **keywords):
        probe.compiling(label(*arguments))
        return original(*arguments, **keywords)

    setattr(owner, name, spy)


def install():
    _spy(CUDABackend, "make_cubin", lambda _backend, _ptx, metadata, *_: metadata["name"])
    _spy(build, "_build", lambda name, *_: f"stub {name}")
    _spy(Autotuner, "_bench", lambda tuner, *_: f"timing {tuner.base_fn.__name__}")
