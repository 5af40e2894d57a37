"""The key of a JAX compile."""

import collections
import contextlib
import os
import re
import shutil
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._jax.extensions import Extensions
from hotstart.adapters._jax.request import Request
from hotstart.adapters.kit import xla
from hotstart.adapters.kit.libraries import library_digest
from hotstart.adapters.kit.xla import canonical_flags, neuron_compiler

# Such as xla_cuda_plugin.so, libtpu.so and libneuronpjrt.so.
_PLUGIN = r".*(xla.*plugin|pjrt|libtpu).*\.so[.\d]*"

# XLA's autotuner stores the numbers by which these libraries know their algorithms.
_CUDA_LIBRARIES = ("cuda_runtime", "cudnn", "cublas")
# What XLA runs or links in, below `xla_gpu_cuda_data_dir`, whose path JAX leaves out of its key.
_CUDA_FILES = ("bin/ptxas", "bin/nvlink", "nvvm/libdevice/libdevice.10.bc")


class Keys:
    """Adds to JAX's own key what it lacks, and names its parts so that a miss can be explained."""

    def __init__(self, hooks: Hooks, extensions: Extensions) -> None:
        self._hooks = hooks
        self._extensions = extensions
        self._lib = hooks.module("jax._src.lib")
        self._ir = hooks.expect(hooks.module("jax._src.compiler"), "ir")
        self._ignored_flags = {
            flag.lstrip("-")
            for flag in hooks.expect(
                hooks.module("jax._src.cache_key"), "xla_flags_to_exclude_from_cache_key"
            )
        }
        self._versions = {name: hooks.module(name).__version__ for name in ("jax", "jaxlib")}
        self._libraries: dict[str, dict[str, Any]] = {}
        self._at_start: dict[str, dict[str, Any]] = {}
        hooks.wrap(hooks.module("jax._src.xla_bridge"), "_init_backend", self._on_start)

    def _on_start(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        backend = original(*args, **kwargs)
        self._at_start[backend.platform] = _surroundings(backend.platform)
        return backend

    def make(self, request: Request, jax_key: str) -> hotstart.Key:
        """`jax_key` covers the module, all compile options and the devices' topology."""
        function, _, program = jax_key.rpartition("-")
        main = self._ir.SymbolTable(request.computation.operation)["main"]
        backend = request.backend
        if backend.platform not in self._libraries:
            self._libraries[backend.platform] = self._identify_libraries(request)
        now = _surroundings(backend.platform)
        # A runtime reads some of them once, as it starts, and others at each compile.
        at_start = self._at_start.setdefault(backend.platform, now)
        return hotstart.Key(
            f"jax.{function}",
            shapes=_shapes(str(main.attributes["function_type"])),
            options=self._options(request),
            environment=now,
            environment_at_start=None if at_start == now else at_start,
            targets=self._extensions.targets_of(request),
            program=program,
            versions=self._versions,
            backend=f"{backend.platform} {backend.platform_version}",
            libraries=self._libraries[backend.platform],
            devices=sorted({_describe(device) for device in request.executable_devices}),
            # A program for an accelerator can hold CPU code too, where it offloads to the host.
            host=hotstart.host(),
        )

    def _options(self, request: Request) -> list[str]:
        return canonical_flags(
            flag
            for flag in request.flags
            if flag.lstrip("-").partition("=")[0] not in self._ignored_flags
        )

    def _identify_libraries(self, request: Request) -> dict[str, Any]:
        """XLA's code, which can be rebuilt or replaced under the same version of JAX."""
        platform = request.backend.platform
        extension = self._lib._jax.__file__
        common = os.path.join(os.path.dirname(extension), "libjax_common.so")
        paths = {common if os.path.exists(common) else extension}
        libraries: dict[str, Any] = {}
        if platform != "cpu":
            paths |= _loaded_plugins()
        if platform == "gpu" and (cuda := getattr(self._lib, "cuda_versions", None)):
            for name in _CUDA_LIBRARIES:
                with contextlib.suppress(RuntimeError, AttributeError):  # It is not installed.
                    libraries[name] = getattr(cuda, f"{name}_get_version")()
        if platform == "gpu":
            options = request.compile_options.executable_build_options.debug_options
            files = [os.path.join(options.xla_gpu_cuda_data_dir, name) for name in _CUDA_FILES]
            # XLA looks on PATH only for a tool that the directory lacks.
            found = [f if os.path.isfile(f) else shutil.which(os.path.basename(f)) for f in files]
            paths |= set(filter(None, found))
        if platform == "neuron":
            libraries |= neuron_compiler() | {"chip": xla.neuron_chip()}
        for path in sorted(paths):
            libraries[os.path.basename(path)] = library_digest(self._hooks.cache, path)
        return libraries


def _surroundings(platform: str) -> dict[str, Any]:
    family = platform.upper()
    found: dict[str, Any] = {**xla.variables(family), **xla.flags(family)}
    found.pop("XLA_FLAGS", None)  # The compile's options hold what XLA made of them.
    if platform == "cpu":
        # XLA splits each large loop into that many parts, so code from a small host stays slow.
        chosen = found.pop("PJRT_NPROC", None) or os.environ.get("NPROC")
        found["threads"] = chosen or str(len(os.sched_getaffinity(os.getpid())))
    return found


def _shapes(function_type: str) -> list[str]:
    """A model repeats its few types many times, and only a short field can be compared by parts."""
    counts = collections.Counter(re.findall(r"tensor<([^>]*)>", function_type))
    return [shape if count == 1 else f"{shape}*{count}" for shape, count in counts.items()]


def _loaded_plugins() -> set[str]:
    with open("/proc/self/maps", errors="surrogateescape") as mappings:
        paths = {line.split(maxsplit=5)[-1].rstrip("\n") for line in mappings}
    return {path for path in paths if re.fullmatch(_PLUGIN, os.path.basename(path))}


def _describe(device: Any) -> str:
    return f"{device.device_kind} {getattr(device, 'compute_capability', '')}".strip()
