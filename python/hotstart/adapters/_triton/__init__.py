"""Triton's kernels, launcher stubs and autotuning results. See docs/reference/triton.md."""

from hotstart.adapters import Hooks
from hotstart.adapters._triton import autotuning, kernels, patches, probes, stubs

_TESTED = ("3.6.0", "3.8.0", "3.9.0")


def attach(hooks: Hooks) -> None:
    served: list[kernels.ServedKernels] = []

    def attach_kernels(hooks: Hooks) -> None:
        patches.attach(hooks)
        served.append(kernels.attach(hooks))

    hooks.feature("probes", probes.attach, tested=_TESTED)
    compiles = hooks.feature("kernels", attach_kernels, tested=_TESTED)
    hooks.feature(
        "launchers",
        lambda own: stubs.attach(own, on_load=served[0].watch_loader),
        tested=_TESTED,
        needs=[compiles],
    )
    # A configuration's key is made from its kernel's.
    hooks.feature("autotuning", autotuning.attach, tested=_TESTED, needs=[compiles])
