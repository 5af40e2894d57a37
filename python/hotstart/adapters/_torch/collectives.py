"""Whether compiling a graph may need the other ranks of the job to be compiling too."""

from __future__ import annotations

import sys
from typing import Any

# Any other operator is a collective, or a custom one whose autotuning may run collectives.
_LOCAL_NAMESPACES = {"aten", "higher_order", "inductor", "mkl", "mkldnn", "onednn", "prims"}
# With one of these set, ranks compare or divide their work, or run the user's code, in any graph.
_SETTINGS = (
    "distributed_max_autotune_gemm",
    "reorder_for_compute_comm_overlap",
    "post_grad_custom_pre_pass",
    "post_grad_custom_post_pass",
    "_pre_fusion_custom_pass",
    "_post_fusion_custom_pass",
)


def may_meet_other_ranks(gm: Any, config: Any) -> bool:
    """If so, a rank that waited for another's compile would be waited for in its turn."""
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return False
    if config.aten_distributed_optimizations.enable_overlap_scheduling:
        return True
    if any(getattr(config, name, None) for name in _SETTINGS):
        return True
    return any(
        getattr(node.target, "namespace", "aten") not in _LOCAL_NAMESPACES
        for module in gm.modules()
        if hasattr(module, "graph")
        for node in module.graph.nodes
    )
