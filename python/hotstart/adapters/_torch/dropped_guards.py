"""What stands in a graph's key for its guards on shapes, where the program has switched them off.

SGLang and vLLM give Inductor's cache a shape environment that keeps no guard and accepts any. The
code may still hold only for some sizes. It is then shared only by compiles that start from the same
example sizes and the same assumptions, after the same graphs, and so would choose the same code.
"""

import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import hotstart
from hotstart.adapters._torch.inductor import CODECACHE

UNGUARDED = "unguarded"


class _History:
    """Of one shape environment. Lowering adds guards to it, and a hit does not.

    So the graphs that came before stand for the guards that they would have added.
    """

    def __init__(self, known: Any) -> None:
        ranges = (f"{symbol} in {bounds}" for symbol, bounds in known.var_to_range.items())
        self.assumptions = sorted({*ranges, *(str(guard.expr) for guard in known.guards)})
        self._graphs: list[tuple[bool, str]] = []

    def before(self, graph: str, *, is_traced: bool) -> list[str]:
        """One that comes again keeps its place. A hit of AOTAutograd's leads to no traced graph."""
        if (is_traced, graph) not in self._graphs:
            self._graphs.append((is_traced, graph))
        earlier = self._graphs[: self._graphs.index((is_traced, graph))]
        return [each for was_traced, each in earlier if is_traced or not was_traced]


_histories = weakref.WeakKeyDictionary[Any, _History]()


def dropped_guards(gm: Any, inputs: Sequence[Any], *, is_traced: bool) -> list[str]:
    """Empty if the guards are kept, or no size is dynamic."""
    shapes = sys.modules["torch.fx.experimental.symbolic_shapes"]
    keeper = sys.modules[CODECACHE].FxGraphCache._get_shape_env()
    if keeper is None or isinstance(keeper, shapes.ShapeEnv):
        return []
    sizes = [size.node for size in _dynamic_sizes(inputs)]
    if not sizes:
        return []
    known = sizes[0].shape_env
    if known not in _histories:
        _histories[known] = _History(known)
    history = _histories[known]
    graph = hotstart.Key("torch.piece", code=gm.code, inputs=repr(list(inputs))).hex()[:32]
    examples = dict.fromkeys(f"{size.expr}={size.hint}" for size in sizes)
    return [*examples, *history.assumptions, *history.before(graph, is_traced=is_traced)]


def _dynamic_sizes(inputs: Sequence[Any]) -> Iterator[Any]:
    torch = sys.modules["torch"]
    for value in inputs:
        sizes = value.shape if isinstance(value, torch.Tensor) else [value]
        yield from (size for size in sizes if isinstance(size, torch.SymInt))
