"""Importing this counts XLA's compiles, and puts JAX on the harness's device."""

import jax
import probe
from jax._src import compiler

jax.config.update("jax_platforms", "cpu" if probe.DEVICE == "cpu" else f"{probe.DEVICE},cpu")
jax.config.update("jax_default_matmul_precision", "highest")

_compile = compiler.backend_compile_and_load


def _counted(backend, module, *args, **kwargs):
    probe.compiling(module.operation.attributes["sym_name"].value)
    return _compile(backend, module, *args, **kwargs)


compiler.backend_compile_and_load = _counted
