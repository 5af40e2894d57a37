"""What a compile in this process reads, as the conditions of its result."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from hotstart._observer.memory import note_result

if TYPE_CHECKING:
    from hotstart._observer.observation import Observation

__all__ = ["note_result", "observing", "standard_values"]


def observing(*args: Any, **kwargs: Any) -> "Observation":
    """An `Observation` with these arguments. A process that only has hits never loads its code."""
    from hotstart._observer.observation import Observation

    return Observation(*args, **kwargs)


def standard_values(reached: Iterable[object], is_read: Callable[[str], bool]) -> list[str]:
    """For a result that can have no conditions: the standard library's values that code may use.

    `reached` is that of a `Walk`, which has read the code of the modules that `is_read` takes.
    """
    from hotstart._observer import assumed

    return assumed.standard_values(reached, is_read)
