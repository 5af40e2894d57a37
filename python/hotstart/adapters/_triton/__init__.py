"""Triton's kernels, launcher stubs and autotuning results. See docs/triton.md."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hotstart.adapters._triton import autotuning, kernels, patches, probes, stubs

if TYPE_CHECKING:
    from hotstart.adapters import Hooks


def attach(hooks: Hooks) -> None:
    patches.attach(hooks)
    probes.attach(hooks)
    served = kernels.attach(hooks)
    stubs.attach(hooks, on_load=served.watch_loader)
    autotuning.attach(hooks)
