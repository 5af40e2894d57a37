"""Whether compiling a graph may need the other ranks of the job to be compiling too."""

from typing import Any

from hotstart.adapters.kit.torch_state import has_process_group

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
    if not has_process_group():
        return False
    if config.aten_distributed_optimizations.enable_overlap_scheduling:
        return True
    if any(getattr(config, name, None) for name in _SETTINGS):
        return True
    return any(
        getattr(operator, "namespace", "aten") not in _LOCAL_NAMESPACES
        for module in gm.modules()
        if hasattr(module, "graph")
        for node in module.graph.nodes
        # An operator that mutates or has effects is an argument of a higher-order one.
        for operator in (node.target, *node.args)
    )
