"""The names of torch's modules, and the settings that several layers obey."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hotstart.adapters import Hooks

AUTOGRAD_CACHE = "torch._functorch._aot_autograd.autograd_cache"
CODECACHE = "torch._inductor.codecache"
CONFIG = "torch._inductor.config"
CPP_BUILDER = "torch._inductor.cpp_builder"
VEC_ISA = "torch._inductor.cpu_vec_isa"

Original = Callable[..., Any]


def caches_are_disabled(hooks: Hooks) -> bool:
    """Whether the user wants everything compiled afresh."""
    return bool(hooks.module(CONFIG).force_disable_caches)
