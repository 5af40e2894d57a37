"""Counts what Triton really does, below every cache: assembling, building and timing."""

import functools

import probe
from triton.backends.nvidia.compiler import CUDABackend
from triton.runtime import build
from triton.runtime.autotuner import Autotuner


class _Hidden:
    """Code that no key is to see, so that every run has the same keys."""

    def __init__(self, function):
        self.function = function

    def __get__(self, instance, _owner):
        return self if instance is None else functools.partial(self, instance)

    def __call__(self, *arguments, **keywords):
        return self.function(*arguments, **keywords)

    def __hotstart_key__(self):
        return "hidden"


def replace(owner, name, function):
    setattr(owner, name, _Hidden(function))


def _spy(owner, name, label):
    original = getattr(owner, name)

    def spy(*arguments, **keywords):
        probe.compiling(label(*arguments))
        return original(*arguments, **keywords)

    replace(owner, name, spy)


def install():
    replace(CUDABackend, "add_stages", CUDABackend.add_stages)
    _spy(CUDABackend, "make_cubin", lambda _backend, _ptx, metadata, *_: metadata["name"])
    _spy(build, "_build", lambda name, *_: f"stub {name}")
    _spy(Autotuner, "_bench", lambda tuner, *_: f"timing {tuner.base_fn.__name__}")
