"""What a compile in this process reads, as the conditions of its result."""

from typing import TYPE_CHECKING, Any

from hotstart._observer.memory import note_result

if TYPE_CHECKING:
    from hotstart._observer.observation import Observation

__all__ = ["note_result", "observing"]


def observing(*args: Any, **kwargs: Any) -> "Observation":
    """An `Observation` with these arguments. A process that only has hits never loads its code."""
    from hotstart._observer.observation import Observation

    return Observation(*args, **kwargs)
