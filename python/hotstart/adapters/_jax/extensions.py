"""What a program registers with XLA. It shapes the executable, and is in no module."""

import ctypes
import functools
import os
import re
import sys
from collections.abc import Callable
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._jax.request import Request
from hotstart.adapters.kit.libraries import library_digest

_EMPTY_MODULE = "func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"
# The custom calls that JAX and XLA bring with them.
_JAXS_OWN = re.compile(
    r"(lapack|(cu|hip)(solver|sparse|hybrid))_\w+_ffi|xla_(ffi|buffer)_\w+_callback"
    r"|(cu|hip)_(threefry2x32|lu_pivots_to_permutation|cholesky_update)_ffi"
    r"|(cpu_(digamma|lgamma)|tridiagonal_solve_perturbed)_ffi"
    r"|(xla\.sdy|mhlo|stablehlo)\.\w+|__(cudnn|gpu|op)\$.+|mosaic_gpu(_v2)?|tpu_custom_call"
    r"|Sharding|SPMD(FullToShard|ShardToFull)Shape|LayoutConstraint|AllocateBuffer|(Approx)?TopK"
    r"|Eigh|Qr|LuDecomposition|ProductOfElementaryHouseholderReflectors"
    r"|annotate_device_placement|dce_sink|shape_assertion"
)


class Extensions:
    """The custom passes, partitioners and FFI targets of this process."""

    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._lib = hooks.module("jax._src.lib")
        # The module holds only the address of the Python code that XLA runs for these.
        self._partitioners = {"CustomSPMDPartitioning", "InspectSharding"}
        self._batch_partitionable: set[str] = set()
        self._targets: dict[str, dict[str, tuple[int, Any]]] = {}
        self._registered: set[str] = set()
        self._passes: set[tuple[str, int, bool]] = set()
        self._attached_late = "jax._src.xla_transform" in sys.modules
        self._has_earlier_pass: dict[str, bool] = {}

        client = self._lib.xla_client
        hooks.wrap(client, "register_custom_call_target", self._on_target, ("name", "fn"))
        hooks.wrap(client, "register_custom_call_partitioner", _noting(self._partitioners))
        hooks.wrap(
            client,
            "register_custom_call_as_batch_partitionable",
            _noting(self._batch_partitionable),
        )
        for in_plugin, suffix in enumerate(["", "_c_api"]):
            for verb, change in (("register", self._passes.add), ("clear", self._passes.discard)):
                name = f"{verb}_xla_transform{suffix}"
                hooks.wrap(self._lib._xla, name, _noting_pass(change, bool(in_plugin)))

    def run_python(self, request: Request) -> bool:
        """Whether XLA would call the program during this compile, which a hit would leave out."""
        return (
            bool(self._passes)
            or any(map(request.may_call, tuple(self._partitioners)))
            or (self._attached_late and self._finds_earlier_pass(request))
        )

    def may_be_unknown(self, request: Request) -> bool:
        """Whether the module calls a target that may have been registered before this adapter."""
        return not self._hooks.saw_import_of("jax") and any(
            name not in self._registered and not _JAXS_OWN.fullmatch(name)
            for name in request.custom_calls()
        )

    def targets_of(self, request: Request) -> dict[str, list[Any]]:
        """What a compile takes from the FFI targets that it calls. Their code is bound at load."""
        found: dict[str, list[Any]] = {}
        for name, by_platform in tuple(self._targets.items()):
            if request.may_call(name):
                found[name] = [
                    [platform, traits, instantiate and self._library_of(instantiate)]
                    for platform, (traits, instantiate) in sorted(by_platform.items())
                ]
        if len(request.executable_devices) > 1:
            for name in filter(request.may_call, tuple(self._batch_partitionable)):
                found.setdefault(name, []).append("batch partitionable")
        return found

    def _on_target(
        self,
        original: Original,
        name: str,
        fn: Any,
        platform: str = "cpu",
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        result = original(name, fn, platform, *args, **kwargs)
        self._registered.add(os.fsdecode(name))
        traits = int(args[1] if len(args) > 1 else kwargs.get("traits", 0))
        # That stage may run in the compile, and leave its state in the executable.
        instantiate = fn.get("instantiate") if isinstance(fn, dict) else None
        if traits or instantiate is not None:
            self._targets.setdefault(os.fsdecode(name), {})[platform] = traits, instantiate
        return result

    def _library_of(self, capsule: object) -> str:
        name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        name = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
        address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        info = (ctypes.c_char_p * 4)()  # A Dl_info, which starts with the file's name.
        if ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), info):
            path = os.path.abspath(os.fsdecode(info[0] or b""))
            if os.path.isfile(path):
                return library_digest(self._hooks.cache, path)
        return os.urandom(16).hex()  # Nothing tells this code from any other.

    def _finds_earlier_pass(self, request: Request) -> bool:
        """XLA lists no passes, so a tiny compile shows whether one came before this adapter."""
        backend = request.backend
        if backend.platform not in self._has_earlier_pass:
            client = self._lib.xla_client
            devices = client.DeviceList(tuple(backend.local_devices()[:1]))
            compile = functools.partial(
                backend.compile_and_load, _EMPTY_MODULE, devices, client.CompileOptions()
            )
            with self._hooks.guard():
                self._has_earlier_pass[backend.platform] = _may_call_python(compile)
        return self._has_earlier_pass.setdefault(backend.platform, True)


def _may_call_python(native: Callable[[], object]) -> bool:
    """XLA may do that on a thread of its own, which a profiler would not see."""
    monitoring = getattr(sys, "monitoring", None)
    free = [tool for tool in range(6) if monitoring and monitoring.get_tool(tool) is None]
    if monitoring is None or not free:
        return True
    tool, start = free[-1], monitoring.events.PY_START
    here, callers = sys._getframe(), []
    monitoring.use_tool_id(tool, "hotstart")
    try:
        monitoring.register_callback(
            tool, start, lambda *_: callers.append(sys._getframe(1).f_back)
        )
        monitoring.set_events(tool, start)
        native()
    finally:
        monitoring.set_events(tool, 0)
        monitoring.register_callback(tool, start, None)
        monitoring.free_tool_id(tool)
    return None in callers or here in callers


def _noting(names: set[str]) -> Original:
    def register(original: Original, name: str, *args: Any, **kwargs: Any) -> Any:
        names.add(name)
        return original(name, *args, **kwargs)

    return register


def _noting_pass(change: Callable[[tuple[str, int, bool]], None], in_plugin: bool) -> Original:
    def call(original: Original, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        name, stage = args[1:3] if in_plugin else args[:2]
        change((name, stage, in_plugin))
        return result

    return call
