"""Tunes a kernel and runs it, on the CPU."""

import helion.language as hl
import probe
import torch
from helion_callee import scaled
from helion_on_cpu import tuned


@tuned
def kernel(x):
    out = torch.empty_like(x)
    for tile in hl.tile(x.size(0)):
        out[tile] = scaled(x[tile])
    return out


x = torch.arange(1024.0)
probe.run(lambda: kernel(x)[:4], lambda: scaled(x)[:4])
