"""Compiles a kernel for an MI300."""

import re

import flydsl.compiler as flyc
import flydsl.expr as fx
import probe
from binaries import factor_in
from flydsl.compiler import jit_function

SCALE = 3.25

_run = jit_function._run_pipeline
jit_function._run_pipeline = lambda *a, **k: probe.compiling("module") or _run(*a, **k)


@flyc.kernel
def scale(x: fx.Tensor):
    index = fx.thread_idx.x
    x[index] = x[index] * SCALE


@flyc.jit
def launch(x: fx.Tensor):
    scale(x).launch(grid=(1, 1, 1), block=(64, 1, 1))


def call():
    import torch

    launch(torch.ones(64))
    text = launch._last_compiled[1].ir.encode()
    return factor_in(
        re.sub(rb"\\([0-9A-F]{2})", lambda found: bytes.fromhex(found[1].decode()), text)
    )


probe.run(call, lambda: SCALE, plain=float)
