"""What the program has added to Triton's language and compiler, or replaced there."""

import sys
from collections.abc import Iterator
from typing import Any

from hotstart.adapters import Hooks
from hotstart.adapters._triton.package import JIT
from hotstart.adapters._triton.source import describe
from hotstart.adapters.kit.patches import Patches, watch_compiler
from hotstart.adapters.kit.searches import Read, Searches

_COMPILER = ("triton.backends.", "triton.compiler.", "triton.experimental.", "triton.language.")


def _below_jit(value: Any) -> object:
    return value.fn if isinstance(value, sys.modules[JIT].JITCallable) else value


def _is_compilers(name: str) -> bool:
    # A driver launches kernels, and compiles none.
    return f"{name}.".startswith(_COMPILER) and not name.endswith(".driver")


@Searches
def _compilers_in(modules: object, read: Read) -> Iterator[object]:
    return (module for name, module in read(modules).items() if _is_compilers(name))


def attach(hooks: Hooks) -> None:
    watch_compiler(hooks, "triton", _is_compilers)


_patches = Patches(_below_jit)


def patches() -> dict[str, bytes]:
    """Key fields, by each one's place. Raises TypeError for one that cannot be described."""
    applied = (
        *_patches.earlier("triton"),
        *_patches.in_functions("triton"),
        *_patches.applied(_compilers_in(sys.modules)),
    )
    return {place.removeprefix("triton."): describe(value) for place, value in applied}
