"""Which adapters there are, found without importing any."""

from __future__ import annotations

import os
import sys

_GROUP = "[hotstart.adapters]"

_BUILT_IN = {
    "cupy": "hotstart.adapters._cupy:attach",
    "cutlass": "hotstart.adapters._cutlass:attach",
    "flydsl": "hotstart.adapters._flydsl:attach",
    "helion": "hotstart.adapters._helion:attach",
    "jax": "hotstart.adapters._jax:attach",
    "libneuronxla": "hotstart.adapters._neuron:attach_libneuronxla",
    "llvmlite": "hotstart.adapters._llvm_options:attach",
    "neuronxcc": "hotstart.adapters._neuron.driver:attach",
    "numba": "hotstart.adapters._numba:attach",
    "torch": "hotstart.adapters._torch:attach",
    "torch_neuronx": "hotstart.adapters._neuron:attach_torch_neuronx",
    "torch_xla": "hotstart.adapters._xla:attach",
    "triton": "hotstart.adapters._triton:attach",
    "vllm": "hotstart.adapters._vllm:attach",
    "warp": "hotstart.adapters._warp:attach",
}


def adapters() -> dict[str, str]:
    """Maps the module that each adapter attaches to, which is its name, to `module:function`.

    An entry point takes the place of a built-in adapter of the same name.
    """
    found = dict(_BUILT_IN)
    for directory in reversed(sys.path):
        try:
            names = os.listdir(directory or ".")
        except (OSError, TypeError, ValueError):
            continue
        for name in sorted(names):
            if name.endswith((".dist-info", ".egg-info")):
                found.update(_entry_points(os.path.join(directory, name, "entry_points.txt")))
    return found


def _entry_points(path: str) -> dict[str, str]:
    # Every Python process of a job runs this, and importing importlib.metadata alone would take
    # longer than the rest of the interpreter's start.
    try:
        with open(path, "rb", buffering=0) as file:
            text = file.read().decode(errors="replace")
    except OSError:
        return {}
    found = {}
    for line in map(str.strip, text.partition(_GROUP)[2].splitlines()):
        if line.startswith("["):
            break
        name, is_assignment, target = line.partition("=")
        if is_assignment and not line.startswith(("#", ";")):
            found[name.strip()] = target.partition("[")[0].strip()
    return found
