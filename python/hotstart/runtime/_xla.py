"""What PyTorch/XLA wants settled before its native module loads."""

from __future__ import annotations

import dataclasses
import os
import sys
from typing import TYPE_CHECKING

import hotstart
from hotstart._log import log as _log
from hotstart.runtime import _chips, _debug_summary
from hotstart.runtime._flags import Value, merge_flags, names_flag_file
from hotstart.runtime._libraries import Library, find_libtpu, find_neuron

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


_XLA_FLAGS: dict[str, Value] = {
    "xla_cpu_enable_fast_math": False,
    "xla_gpu_force_compilation_parallelism": 8,
}
_TPU_FLAGS: dict[str, Value] = {
    "xla_latency_hiding_scheduler_rerun": 1,
    "xla_tpu_prefer_async_allgather_to_allreduce": True,
    "xla_tpu_enable_flash_attention": False,
}
_TPU_V5_FLAGS: dict[str, Value] = {
    "xla_enable_async_all_gather": True,
    "xla_enable_async_collective_permute": True,
}
_DEPRECATED = {
    "XLA_USE_FP16": "convert the model with .to(torch.float16)",
    "XLA_DOWNCAST_FP16": "convert the model with .to(torch.float16)",
    "XLA_USE_32BIT_LONG": "use torch.int32 tensors",
}

_logged: set[str] = set()


@dataclasses.dataclass(frozen=True, kw_only=True)
class XlaSetup:
    """What `configure_xla` found, and what it changed or would change."""

    changed: dict[str, str]
    """The new value of each variable that it set."""
    device: str | None
    tpu: str | None
    libraries: dict[str, Library]
    plugins: dict[str, EntryPoint]
    """The back ends that torch_xla will register as it loads, by device."""
    warnings: list[str]


def configure_xla(*, dry_run: bool = False) -> XlaSetup:
    """Sets the defaults that PyTorch/XLA needs, wherever the user has not chosen.

    Call it before importing torch_xla. A second call changes nothing. A dry run only reports.
    Raises UsageError, having changed nothing, for flags that end inside a quote.
    """
    plan = _Plan()
    tpu = _chips.tpu()
    _plan_defaults(plan, tpu)
    libraries = _plan_libraries(plan, tpu)
    plugins = _plan_plugins(plan)
    device = _plan_device(plan, tpu, libraries)
    _plan_warnings(plan)
    debug = os.environ.get("PT_XLA_DEBUG", "") not in ("", "0")
    if debug:
        plan.default(_debug_summary.VARIABLE, "(a temporary file)")

    if not dry_run:
        if debug:
            plan.changed.pop(_debug_summary.VARIABLE, None)
            plan.changed |= _debug_summary.arrange()
        os.environ.update(plan.changed)
        for warning in plan.warnings:
            if warning not in _logged:
                _logged.add(warning)
                _log.warning("hotstart: %s", warning)
    return XlaSetup(
        changed=plan.changed,
        device=device,
        tpu=tpu,
        libraries=libraries,
        plugins=plugins,
        warnings=plan.warnings,
    )


class _Plan:
    """Changes to the environment that have not been made yet."""

    def __init__(self) -> None:
        self.changed: dict[str, str] = {}
        self.warnings: list[str] = []

    def default(self, variable: str, value: str) -> None:
        if not os.environ.get(variable):
            self.changed[variable] = value

    def default_flags(self, variable: str, defaults: dict[str, Value]) -> None:
        text = os.environ.get(variable, "")
        try:
            merged = merge_flags(text, defaults)
        except hotstart.UsageError as error:
            raise hotstart.UsageError(f"cannot add to {variable}: {error}") from None
        if merged != text:
            self.changed[variable] = merged


def _plan_defaults(plan: _Plan, tpu: str | None) -> None:
    if names_flag_file(os.environ.get("XLA_FLAGS", "")):
        plan.warnings.append("XLA_FLAGS names a file, so it gets no defaults; add them to the file")
    else:
        plan.default_flags("XLA_FLAGS", _XLA_FLAGS)
    plan.default("TF_CPP_MIN_LOG_LEVEL", "1")
    plan.default("GRPC_VERBOSITY", "ERROR")
    if tpu is not None:
        by_generation = _TPU_V5_FLAGS if tpu.startswith("v5") else {}
        plan.default_flags("LIBTPU_INIT_ARGS", _TPU_FLAGS | by_generation)
        plan.default("ALLOW_MULTIPLE_LIBTPU_LOAD", "1")
    if tpu == "v4":
        plan.default("TPU_MEGACORE", "megacore_dense")


def _plan_libraries(plan: _Plan, tpu: str | None) -> dict[str, Library]:
    libraries = {}
    # JAX and TensorFlow read TPU_LIBRARY_PATH too, so a guess goes to PyTorch/XLA's own variable.
    for name, library, variable in (
        ("libtpu", find_libtpu(), "PTXLA_TPU_LIBRARY_PATH"),
        ("libneuronpjrt", find_neuron(), "NEURON_LIBRARY_PATH"),
    ):
        if library is None:
            continue
        libraries[name] = library
        if library.source != "variable":
            plan.default(variable, library.path)
        elif "/" in library.path and not os.path.isfile(library.path):
            plan.warnings.append(f"{library.origin} names {library.path!r}, which is not a file")
    if tpu is not None and "libtpu" not in libraries:
        plan.warnings.append(
            "there is a TPU but no libtpu.so; install the libtpu package, or set TPU_LIBRARY_PATH"
        )
    return libraries


def _plan_plugins(plan: _Plan) -> dict[str, EntryPoint]:
    import importlib.metadata

    if os.environ.get("XLA_REGISTER_INSTALLED_PLUGINS", "") not in ("", "1"):
        return {}
    # Loading one would import torch_xla, which registers them all by these two variables.
    found = importlib.metadata.entry_points(group="torch_xla.plugins")
    if found:
        plan.default("XLA_REGISTER_INSTALLED_PLUGINS", "1")
        plan.default("PJRT_DYNAMIC_PLUGINS", "1")
    return {plugin.name.upper(): plugin for plugin in sorted(found, key=lambda each: each.name)}


def _plan_device(plan: _Plan, tpu: str | None, libraries: dict[str, Library]) -> str | None:
    chosen = os.environ.get("PJRT_DEVICE") or None
    if chosen or os.environ.get("PJRT_SELECT_DEFAULT_DEVICE") == "0":
        return chosen
    if tpu is not None and "libtpu" in libraries:
        device = "TPU"
    elif os.environ.get("GPU_NUM_DEVICES", "") not in ("", "0"):
        device = "CUDA"
    elif "libneuronpjrt" in libraries:
        device = "NEURON"
    else:
        device = "CPU"
    plan.default("PJRT_DEVICE", device)
    return device


def _plan_warnings(plan: _Plan) -> None:
    import importlib.metadata

    for variable, instead in _DEPRECATED.items():
        if os.environ.get(variable):
            plan.warnings.append(f"{variable} is deprecated; {instead} instead")
    if any(importlib.metadata.distributions(name="tensorflow")):
        plan.warnings.append(
            "the tensorflow package can claim the accelerator before PyTorch/XLA does; "
            "install tensorflow-cpu in its place"
        )
    if plan.changed and "torch_xla" in sys.modules:
        plan.warnings.append(
            "torch_xla is already imported, and may not see the new settings; "
            "call configure_xla() before importing it"
        )
