"""One compile that JAX asks for."""

import dataclasses
import functools
import io
import re
from typing import Any

from hotstart.adapters.kit import xla


@dataclasses.dataclass(frozen=True)
class Request:
    """The arguments of `compile_or_get_cached`, under their names there."""

    backend: Any
    computation: Any
    compile_options: Any
    host_callbacks: Any
    executable_devices: Any

    @functools.cached_property
    def flags(self) -> list[str]:
        """XLA_FLAGS, then `compiler_options`."""
        overrides = self.compile_options.env_option_overrides
        return xla.xla_words() + [f"--{name}={value}" for name, value in overrides]

    def is_cacheable(self) -> bool:
        """Whether a stored executable can stand for this compile."""
        return not (
            # XLA writes its dumps only when it compiles.
            self.compile_options.executable_build_options.debug_options.xla_dump_to
            or any(re.match(r"-*xla_(\w+_)?dump_\w*(to|as_text)\b", flag) for flag in self.flags)
            or xla.only_extracts_graphs()
            # A client for absent devices cannot load, and would reject every good entry.
            or type(self.backend).__name__ == "CompileOnlyPyClient"
            # Python callbacks are bound by index at load. Any other kind is baked in.
            or not all(map(callable, self.host_callbacks))
        )

    def may_call(self, target: str) -> bool:
        """True if the module has a custom call of that name, and seldom otherwise."""
        return target.encode() + b"\0" in self._bytecode

    def load(self, serialized: bytes, compile_options: Any) -> Any:
        """Raises RuntimeError or ValueError if XLA refuses the executable."""
        callbacks = [self.host_callbacks] if self.host_callbacks else []
        return self.backend.deserialize_executable(
            serialized, self.executable_devices, compile_options, *callbacks
        )

    @functools.cached_property
    def _bytecode(self) -> bytes:
        output = io.BytesIO()
        self.computation.operation.write_bytecode(output)
        return output.getvalue()
