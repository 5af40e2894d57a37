"""The names of torch's modules, and the settings that several layers obey."""

from hotstart.adapters import Hooks

AUTOGRAD_CACHE = "torch._functorch._aot_autograd.autograd_cache"
CODECACHE = "torch._inductor.codecache"
COMPILE_FX = "torch._inductor.compile_fx"
CONFIG = "torch._inductor.config"
CPP_BUILDER = "torch._inductor.cpp_builder"
VEC_ISA = "torch._inductor.cpu_vec_isa"
# Each has `aot_module_simplified`. The second imports it by name, perhaps before it was hooked.
TRACERS = ("torch._functorch.aot_autograd", "torch._dynamo.backends.common")


def caches_are_disabled(hooks: Hooks) -> bool:
    """Whether the user wants everything compiled afresh."""
    return bool(hooks.module(CONFIG).force_disable_caches)
