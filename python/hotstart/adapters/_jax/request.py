"""One compile that JAX asks for."""

from __future__ import annotations

import io
import sys
from typing import Any, NamedTuple


class Request(NamedTuple):
    """The arguments of `compile_or_get_cached`, under their names there."""

    backend: Any
    computation: Any
    devices: Any
    compile_options: Any
    host_callbacks: Any
    executable_devices: Any

    def is_cacheable(self) -> bool:
        """Whether a stored executable can stand for this compile."""
        return not (
            # XLA writes its dumps only when it compiles.
            self.compile_options.executable_build_options.debug_options.xla_dump_to
            # A client for absent devices cannot load, and would reject every good entry.
            or type(self.backend).__name__ == "CompileOnlyPyClient"
            # Python callbacks are bound by index at load. Any other kind is baked in.
            or not all(map(callable, self.host_callbacks))
            or self._has_custom_partitioning()
        )

    def load(self, serialized: bytes, compile_options: Any) -> Any:
        """Raises RuntimeError or ValueError if XLA refuses the executable."""
        callbacks = [self.host_callbacks] if self.host_callbacks else []
        return self.backend.deserialize_executable(
            serialized, self.executable_devices, compile_options, *callbacks
        )

    def _has_custom_partitioning(self) -> bool:
        # XLA then runs the user's Python while it compiles, and the module holds only its address.
        partitioning = sys.modules.get("jax._src.custom_partitioning")
        if partitioning is None or not getattr(partitioning, "_sharding_callbacks", True):
            return False
        bytecode = io.BytesIO()
        self.computation.operation.write_bytecode(bytecode)
        return b"CustomSPMDPartitioning" in bytecode.getvalue()
