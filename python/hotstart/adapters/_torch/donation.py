"""Backward graphs that overwrite the tensors saved for them.

AOTAutograd compiles one at the first `backward`, and lets it overwrite them only if that call does
not retain the graph. A hit was compiled for another process's first call, and would refuse to run.
"""

from __future__ import annotations

import copy
import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hotstart.adapters._torch.inductor import Original

if TYPE_CHECKING:
    from hotstart.adapters import Hooks


def attach(hooks: Hooks) -> None:
    hooks.when_imported(
        "torch._functorch._aot_autograd.aot_autograd_result",
        lambda m: hooks.wrap(m.GenericAOTAutogradResult, "wrap_post_compile", _load, ("self",)),
    )


def _load(original: Original, entry: Any, *args: Any, **kwargs: Any) -> Any:
    if entry.compiled_bw is None or not entry.runtime_metadata.bw_donated_idxs:
        return original(entry, *args, **kwargs)
    entry = copy.copy(entry)  # torch may pack the original.
    entry.runtime_metadata = metadata = copy.copy(entry.runtime_metadata)
    entry.compiled_bw = copy.copy(entry.compiled_bw)
    finish = entry.compiled_bw.post_compile
    entry.compiled_bw.post_compile = lambda *given: _decided_at_first_call(finish(*given), metadata)
    return original(entry, *args, **kwargs)


def _decided_at_first_call(backward: Callable[[list[Any]], Any], metadata: Any) -> Any:
    """If that call retains the graph, the compiled code gets copies to overwrite from then on."""
    torch = sys.modules["torch"]
    donated, metadata.bw_donated_idxs = metadata.bw_donated_idxs, []
    is_first = True

    @functools.wraps(backward)
    def call(inputs: list[Any]) -> Any:
        nonlocal is_first
        if torch._C._autograd._get_current_graph_task_keep_graph():
            for place in donated:
                inputs[place] = torch._prims_common.clone_preserve_strides(inputs[place])
        elif is_first:
            metadata.bw_donated_idxs = donated
        is_first = False
        return backward(inputs)

    return call
