"""One call of Dynamo for one frame."""

from dataclasses import dataclass
from typing import Any

import hotstart
from hotstart.adapters._torch.frames.backend import Backend
from hotstart.adapters._torch.frames.facts import Frame

# The members of an entry. One for a frame that is traced in every process has only the last.
TRACE, LINK, ESSENCE, OBSTACLE = "trace.pickle", "graph.json", "essence", "obstacle"


@dataclass
class Call:
    frame: Frame
    compiler: Any
    one_graph: bool
    hooks: Any
    """Dynamo's, which filter the guards and report those that fail."""
    cache_entries: Any
    """The frame's earlier results in this process."""
    cache: hotstart.Cache
    key: hotstart.Key
    backend: Backend
