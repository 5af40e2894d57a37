"""One call of Dynamo for one frame."""

import itertools
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import hotstart
from hotstart.adapters._torch.frames.backend import Backend
from hotstart.adapters._torch.frames.facts import Frame

# The members of an entry. One for a frame that is traced in every process has only the last.
TRACE, LINK, ESSENCE, OBSTACLE = "trace.pickle", "graph.json", "essence", "obstacle"
_MOST_TENSORS = 16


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

    def tensors(self) -> dict[str, Any]:
        """The first that the frame is given, by the names of the conditions on their sizes.

        Variants often differ in those alone, and can then be told apart without being read.
        """
        torch = sys.modules["torch"]
        groups = map(_members_of, self.frame.locals.values())
        found = (x for x in itertools.chain.from_iterable(groups) if type(x) is torch.Tensor)
        first = itertools.islice((x for x in found if not x.is_nested), _MOST_TENSORS)
        return {f"the size of tensor {number}": x for number, x in enumerate(first, 1)}


def _members_of(value: Any) -> Iterable[Any]:
    if type(value) in (dict, list, tuple):
        return itertools.islice(value.values() if type(value) is dict else value, _MOST_TENSORS)
    return (value,)
