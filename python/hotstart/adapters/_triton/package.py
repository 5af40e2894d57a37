"""The installed Triton: its modules, its files and its modes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hotstart.adapters import Hooks

CACHE = "triton.runtime.cache"
COMPILER = "triton.compiler.compiler"
JIT = "triton.runtime.jit"
KNOBS = "triton.knobs"

Original = Callable[..., Any]


def package_directory(hooks: Hooks) -> str:
    return os.path.dirname(os.path.realpath(str(hooks.module("triton").__file__)))


def is_in_package(hooks: Hooks, path: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(f"{package_directory(hooks)}/")


def wants_own_cache(hooks: Hooks) -> bool:
    """Whether the user has chosen a cache manager, or is watching or steering the compiler."""
    knobs = hooks.module(KNOBS)
    modes = knobs.compilation
    return bool(
        knobs.cache.manager_class
        or modes.always_compile
        or modes.dump_ir
        or modes.override
        or modes.use_ir_loc
        or knobs.runtime.add_stages_inspection_hook
    )


def wrap_everywhere(
    hooks: Hooks, home: ModuleType, name: str, wrapper: Original, parameters: Sequence[str] = ()
) -> Original:
    """`Hooks.wrap`, and the same for each module that has imported the function by its name."""
    stock = hooks.expect(home, name)
    hooked = hooks.wrap(home, name, wrapper, parameters)
    for module in list(sys.modules.values()):
        # Any ordinary look at a lazy module would load it.
        if type(module) is ModuleType and vars(module).get(name) is stock:
            hooks.replace(module, name, hooked)
    return hooked
