"""The adapter for torch.compile. See docs/torch.md.

Each module hooks one layer of Inductor, as soon as the program has imported that layer. Leases nest
in one order only: a graph, then an ISA probe or a kernel, then the precompiled header's file lock.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from hotstart.adapters._torch import autotuning, healing, source_hash
from hotstart.adapters._torch.backward import Backwards
from hotstart.adapters._torch.extensions.reads import Reads
from hotstart.adapters._torch.graph_fields import GraphFields
from hotstart.adapters._torch.graph_keys import GraphKeys
from hotstart.adapters._torch.graphs import Graphs
from hotstart.adapters._torch.header import Headers
from hotstart.adapters._torch.isa import IsaProbes
from hotstart.adapters._torch.isa_list import IsaList
from hotstart.adapters._torch.kernels import Kernels
from hotstart.adapters._torch.toolchain import Toolchain
from hotstart.adapters._triton import patches as triton_patches

if TYPE_CHECKING:
    from hotstart.adapters import Hooks


def attach(hooks: Hooks) -> None:
    """Called once `torch` has been imported."""
    toolchain = Toolchain(hooks)
    triton_patches.attach(hooks)
    source_hash.attach(hooks)
    healing.attach(hooks)
    autotuning.attach(hooks)
    IsaProbes(hooks, toolchain).attach()
    isas = IsaList(hooks)
    isas.attach()
    headers = Headers(hooks)
    headers.attach()
    Kernels(hooks, toolchain, headers).attach()
    fields = GraphFields(hooks, toolchain)
    Backwards(hooks, fields).attach()
    keys = GraphKeys(hooks, fields)
    keys.attach()
    Graphs(hooks, keys, isas, toolchain.stopwatch).attach()
    Reads(hooks, keys).attach()
