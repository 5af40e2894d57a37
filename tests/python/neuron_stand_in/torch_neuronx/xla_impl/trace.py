import os
import shlex
from pathlib import Path
from typing import Any, NamedTuple

import neuronxcc


class HloArtifacts(NamedTuple):
    hlo_module: Any
    constant_parameter_tensors: Any = None


class NeffArtifacts(NamedTuple):
    neff_filename: str


def get_platform_target(compiler_args=None):
    return os.environ.get("NEURON_PLATFORM_TARGET_OVERRIDE") or os.environ["STAND_IN_CHIP"]


def setup_compiler_dirs(hlo, compiler_workdir, constant_parameter_tensors, inline_weights_to_neff):
    path = Path(compiler_workdir, "model", "graph.hlo")
    path.parent.mkdir(parents=True, exist_ok=True)
    weights = f" and {constant_parameter_tensors}" if inline_weights_to_neff else ""
    path.write_bytes(hlo.SerializeToString() + weights.encode())
    return str(path)


def hlo_compile(filename, compiler_workdir, compiler_args=None):
    flags = shlex.split(compiler_args) if isinstance(compiler_args, str) else compiler_args or []
    if not any(flag.startswith("--target") for flag in flags):
        flags = [f"--target={get_platform_target()}", *flags]
    neff = os.path.join(compiler_workdir, "graph.neff")
    neuronxcc.run(filename, neff, flags)
    return neff


def generate_neff(
    hlo_artifacts, compiler_workdir=None, compiler_args=None, inline_weights_to_neff=True
):
    module, weights = hlo_artifacts
    source = setup_compiler_dirs(module, compiler_workdir, weights, inline_weights_to_neff)
    return NeffArtifacts(hlo_compile(source, compiler_workdir, compiler_args))
