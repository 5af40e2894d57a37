"""Counts what torch really compiles: lowered graphs, C++ builds by kind, and GPU binaries."""

import functools

import probe
import torch
from torch._inductor import compile_fx, cpp_builder


class _Notes(list):
    """What is called before one function. None of it shapes a graph, and its key says so."""

    def __call__(self, *args, **kwargs):
        for note in self:
            note(*args, **kwargs)

    def __hotstart_key__(self):
        return "notes"


_notes = {}


def before(owner, name, note):
    if (owner, name) not in _notes:
        original, notes = getattr(owner, name), _notes.setdefault((owner, name), _Notes())

        @functools.wraps(original)
        def spy(*args, **kwargs):
            notes(*args, **kwargs)
            return original(*args, **kwargs)

        setattr(owner, name, spy)
    _notes[owner, name].insert(0, note)


def _note_build(command, cwd):
    words = command.split()
    if "-E" in words:
        probe.compiling("preprocess", interruptible=False)
    elif "c++-header" in words:
        probe.compiling("header", interruptible=False)
    elif any(word.endswith((".main.cpp", ".optimized.cpp", ".o")) for word in words):
        probe.compiling("kernel")
    else:
        probe.compiling("probe", interruptible=False)


before(
    compile_fx,
    "fx_codegen_and_compile",
    lambda *_, **__: probe.compiling("graph", interruptible=probe.DEVICE != "cpu"),
)
before(cpp_builder, "_run_compile_cmd", _note_build)

if probe.DEVICE == "cuda":
    from triton.backends.nvidia.compiler import CUDABackend

    # The spy cannot see into compile workers.
    torch._inductor.config.compile_threads = 1
    before(CUDABackend, "make_cubin", lambda *_, **__: probe.compiling("cubin"))
