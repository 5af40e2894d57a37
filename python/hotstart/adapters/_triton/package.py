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


def reason_for_own_cache(hooks: Hooks) -> str | None:
    """Some, if the user has chosen a cache, or is watching or steering the compiler."""
    knobs = hooks.module(KNOBS)
    modes = knobs.compilation
    choices = {
        "TRITON_CACHE_MANAGER": knobs.cache.manager_class,
        "torch.compiler.precompile": is_packaging_kernels(),
        "TRITON_ALWAYS_COMPILE": modes.always_compile,
        "TRITON_KERNEL_DUMP": modes.dump_ir,
        "TRITON_KERNEL_OVERRIDE": modes.override,
        "USE_IR_LOC": modes.use_ir_loc,
        "add_stages_inspection_hook": knobs.runtime.add_stages_inspection_hook,
    }
    return next((f"{name} is in use" for name, is_on in choices.items() if is_on), None)


def wrap_everywhere(hooks: Hooks, home: ModuleType, name: str, wrapper: Original) -> Original:
    """`Hooks.wrap`, and the same for each module that has imported the function by its name."""
    stock = hooks.expect(home, name)
    hooked = hooks.wrap(home, name, wrapper)
    rebind(hooks, stock, hooked, name=name)
    return hooked
