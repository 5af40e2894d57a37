"""The adapter for torch.compile. See docs/reference/torch.md.

Each module hooks one layer of Inductor, as soon as the program has imported that layer. Leases nest
in one order only: a graph, then an ISA probe or a kernel, then the precompiled header's file lock.
"""

from typing import Any

from hotstart.adapters import Hooks
from hotstart.adapters._torch import autotuning, frames, healing, source_hash, subjects
from hotstart.adapters._torch.backward import Backwards
from hotstart.adapters._torch.extensions.reads import Reads
from hotstart.adapters._torch.frames import lowering
from hotstart.adapters._torch.graph_fields import GraphFields
from hotstart.adapters._torch.graph_keys import GraphKeys
from hotstart.adapters._torch.graphs import Graphs
from hotstart.adapters._torch.header import Headers
from hotstart.adapters._torch.isa import IsaProbes
from hotstart.adapters._torch.isa_list import IsaList
from hotstart.adapters._torch.kernels import Kernels
from hotstart.adapters._torch.toolchain import Toolchain
from hotstart.adapters._triton import patches as triton_patches

_TESTED = ("2.11.0", "2.14.1", "2.16.0")
_LARGE_IMPORTS = ("torch._dynamo", "torch._dynamo.repro.after_dynamo", "torch.distributed.tensor")


def attach(hooks: Hooks) -> None:
    """Called once `torch` has been imported."""
    toolchain = Toolchain(hooks)
    # The collector pauses while a module that is waited for is imported, and these bring hundreds.
    hooks.when_each_imported(_LARGE_IMPORTS.__contains__, lambda module: None)

    below_dynamo: list[Any] = []

    def kernels(hooks: Hooks) -> None:
        Kernels(hooks, toolchain, Headers(hooks))

    def graphs(hooks: Hooks) -> None:
        triton_patches.attach(hooks)
        isas = IsaList(hooks)
        fields = GraphFields(hooks, toolchain)
        Backwards(hooks, fields)
        keys = GraphKeys(hooks, fields)
        Graphs(hooks, keys, isas, toolchain.stopwatch)
        Reads(hooks, keys)
        below_dynamo.extend((fields, keys))

    def traces(hooks: Hooks) -> None:
        frames.Frames(hooks, *below_dynamo)

    hooks.feature("source hash", source_hash.attach, tested=_TESTED)
    files = hooks.feature("written files", healing.attach, tested=_TESTED)
    hooks.feature("ISA probes", lambda own: IsaProbes(own, toolchain), tested=_TESTED)
    # A damaged source in Inductor's directory must not be built and then shared.
    hooks.feature("kernels", kernels, tested=_TESTED, needs=[files])
    stores_traces = frames.fits(hooks.module("torch"))
    if stores_traces:  # Its hooks go below those of the graphs.
        light = hooks.feature("imports", lowering.attach, tested=frames.TESTED)
    lowered = hooks.feature("graphs", graphs, tested=_TESTED, needs=[files])
    if stores_traces:
        hooks.feature("traces", traces, tested=frames.TESTED, needs=[light, lowered])
    hooks.feature("names", subjects.attach, tested=_TESTED)
    # After the graphs, which would take the methods that it overrides for the program's patches.
    hooks.feature("autotuning", autotuning.attach, tested=_TESTED)
