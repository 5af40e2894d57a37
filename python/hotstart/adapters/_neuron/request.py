"""One compile, and its key."""

import dataclasses
import importlib
import os
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

import hotstart
from hotstart.adapters.kit.xla import canonical_flags
from hotstart.runtime import fingerprint

# An entry's members have the names of Neuron's own layout.
NEFF = "model.neff"
STUB = "wrapped_neff.hlo"
HLO = "model.hlo_module.pb"
FLAGS = "compile_flags.json"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    hlo: bytes
    """As `stable_hlo` gives it."""
    flags: list[str]
    """Without `--target`."""
    target: str
    options: Mapping[str, Any]
    """The call's other arguments that may change the result."""
    compiler: str = dataclasses.field(
        default_factory=lambda: importlib.import_module("neuronxcc").__version__
    )
    runtime: Mapping[str, Any] = dataclasses.field(default_factory=lambda: fingerprint("NEURON"))

    def key(self) -> hotstart.Key:
        # Not this machine's chip: a host without one may compile for `target`.
        runtime = {name: self.runtime[name] for name in ("flags", "variables", "libraries")}
        return hotstart.Key(
            "neuron.neff",
            hlo=self.hlo,
            flags=canonical_flags(self.flags),
            compiler=self.compiler,
            target=self.target,
            options=dict(self.options),
            **{f"runtime_{name}": value for name, value in runtime.items()},
        )


def stable_hlo(serialized: bytes, message_type: Any) -> bytes:
    """The module with its maps in order, and without its number among its process's modules."""
    try:
        module = message_type()
        module.ParseFromString(serialized)
        module.ClearField("id")
        return bytes(module.SerializeToString(deterministic=True))
    except Exception:  # Not an HloModuleProto. Equal bytes still compile alike.
        return serialized


def split_target(flags: str | Iterable[str] | None) -> tuple[str | None, list[str]]:
    """The last `--target`, and the other words, split as the SDK splits them."""
    words = iter(shlex.split(flags) if isinstance(flags, str) else map(os.fsdecode, flags or ()))
    target, others = None, []
    for word in words:
        name, has_value, value = word.partition("=")
        if name == "--target":
            target = value if has_value else next(words, None)
        else:
            others.append(word)
    return target, others
