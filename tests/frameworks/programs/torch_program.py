import os

import probe
import torch
import torch_spy  # noqa: F401
from torch_activation import activation

# A GPU graph is the same under every ISA, so a lesser one is tried on the CPU.
device = "cpu" if "ATEN_CPU_CAPABILITY" in os.environ else probe.DEVICE
x = torch.linspace(-2, 2, 4 * 40, device=device).reshape(4, 40)


def model(x):
    return activation(x).softmax(dim=1) * 40


compiled = torch.compile(model)
probe.run(lambda: compiled(x), lambda: model(x))
