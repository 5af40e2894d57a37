"""What stands in a graph's key for its guards on shapes, where the program has switched them off.

SGLang and vLLM give Inductor's cache a shape environment that keeps no guard and accepts any. The
code may still hold only for some sizes. It is then shared only by compiles that start from the same
example sizes and the same assumptions, and so would have chosen the same code.
"""

import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from hotstart.adapters._torch.inductor import CODECACHE

# Lowering adds guards and a hit does not, so only those from before the first graph count.
_assumptions = weakref.WeakKeyDictionary[Any, list[str]]()


def dropped_guards(inputs: Sequence[object]) -> list[str]:
    """Empty if the guards are kept, or no size is dynamic."""
    shapes = sys.modules["torch.fx.experimental.symbolic_shapes"]
    keeper = sys.modules[CODECACHE].FxGraphCache._get_shape_env()
    if keeper is None or isinstance(keeper, shapes.ShapeEnv):
        return []
    sizes = [size.node for size in _dynamic_sizes(inputs)]
    if not sizes:
        return []
    known = sizes[0].shape_env
    if known not in _assumptions:
        ranges = (f"{symbol} in {bounds}" for symbol, bounds in known.var_to_range.items())
        _assumptions[known] = sorted({*ranges, *(str(guard.expr) for guard in known.guards)})
    return [*dict.fromkeys(f"{size.expr}={size.hint}" for size in sizes), *_assumptions[known]]


def _dynamic_sizes(inputs: Sequence[Any]) -> Iterator[Any]:
    torch = sys.modules["torch"]
    for value in inputs:
        sizes = value.shape if isinstance(value, torch.Tensor) else [value]
        yield from (size for size in sizes if isinstance(size, torch.SymInt))
