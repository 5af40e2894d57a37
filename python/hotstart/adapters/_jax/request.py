"""One compile that JAX asks for."""

import dataclasses
import functools
import io
import re
import sys
from typing import Any

from hotstart.adapters.kit import xla
from hotstart.adapters.kit.audits import ELF, machine_code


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

    @property
    def name(self) -> str:
        return str(self.computation.operation.attributes["sym_name"].value)

    def obstacle(self) -> str | None:
        """Why no stored executable can stand for this compile."""
        dumps = self.compile_options.executable_build_options.debug_options.xla_dump_to
        if dumps or any(re.match(r"-*xla_(\w+_)?dump_\w*(to|as_text)\b", f) for f in self.flags):
            return "XLA writes its dumps only when it compiles"
        if xla.only_extracts_graphs():
            return "Neuron only extracts graphs"
        # Such a client cannot load, and would reject every good entry.
        if type(self.backend).__name__ == "CompileOnlyPyClient":
            return "its devices are absent"
        if not all(map(callable, self.host_callbacks)):  # Those are bound by index at load.
            return "it has a callback that is not Python's"
        return None

    def may_call(self, target: str) -> bool:
        """True if the module has a custom call of that name, and seldom otherwise."""
        return target.encode() + b"\0" in self._bytecode

    def custom_calls(self) -> set[str]:
        """The names of their targets. For a large module this is much slower than `may_call`."""
        names: set[str] = set()
        go_on = sys.modules["jaxlib.mlir.ir"].WalkResult.ADVANCE

        def visit(operation: Any) -> Any:
            if operation.name == "stablehlo.custom_call":
                names.add(operation.attributes["call_target_name"].value)
            return go_on

        if self.may_call("custom_call"):
            self.computation.operation.walk(visit)
        return names

    def load(self, serialized: bytes, compile_options: Any) -> Any:
        """Raises RuntimeError or ValueError if XLA refuses the executable."""
        callbacks = [self.host_callbacks] if self.host_callbacks else []
        return self.backend.deserialize_executable(
            serialized, self.executable_devices, compile_options, *callbacks
        )

    def essence(self, serialized: bytes) -> object:
        """What an audit compares: the optimized program without its names and source lines."""
        modules = self.load(serialized, self.compile_options).hlo_modules()
        options = sys.modules[type(modules[0]).__module__].HloPrintOptions.fingerprint()
        texts = [module.to_string(options) for module in modules]
        if self.backend.platform == "cpu":
            starts = (match.start() for match in re.finditer(ELF + b"\2\1\1", serialized))
            return texts, sorted(repr(machine_code(memoryview(serialized)[at:])) for at in starts)
        if self.backend.platform == "tpu":
            return texts
        # Elsewhere timings choose the fusions, which leaves the signature and its layouts.
        return [text.partition("\n")[0] for text in texts]

    @functools.cached_property
    def _bytecode(self) -> bytes:
        output = io.BytesIO()
        self.computation.operation.write_bytecode(output)
        return output.getvalue()
