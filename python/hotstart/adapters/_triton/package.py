"""The installed Triton: its modules, its files and its modes."""

import os
from types import ModuleType

from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit.rebind import rebind
from hotstart.adapters.kit.torch_state import is_packaging_kernels

CACHE = "triton.runtime.cache"
COMPILER = "triton.compiler.compiler"
JIT = "triton.runtime.jit"
KNOBS = "triton.knobs"


def package_directory(hooks: Hooks) -> str:
    return os.path.dirname(os.path.realpath(str(hooks.module("triton").__file__)))


def is_in_package(hooks: Hooks, path: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(f"{package_directory(hooks)}/")


def wants_own_cache(hooks: Hooks) -> bool:
    """Whether the user has chosen a cache, or is watching or steering the compiler."""
    knobs = hooks.module(KNOBS)
    modes = knobs.compilation
    return bool(
        knobs.cache.manager_class
        or is_packaging_kernels()
        or modes.always_compile
        or modes.dump_ir
        or modes.override
        or modes.use_ir_loc
        or knobs.runtime.add_stages_inspection_hook
    )


def wrap_everywhere(hooks: Hooks, home: ModuleType, name: str, wrapper: Original) -> Original:
    """`Hooks.wrap`, and the same for each module that has imported the function by its name."""
    stock = hooks.expect(home, name)
    hooked = hooks.wrap(home, name, wrapper)
    rebind(hooks, stock, hooked, name=name)
    return hooked
