"""Where a compile is looked for and stored."""

import dataclasses

import hotstart
from hotstart.adapters.kit.process import shared_cache


@dataclasses.dataclass(frozen=True, eq=False)
class Scope:
    cache: hotstart.Cache
    neuron_cache: str | None = None
    default_repo: str | None = None
    assumed_target: str | None = None


# The open `neff_cache` blocks. They belong to the process, as model builders compile on pools of
# threads.
entered: list[Scope] = []


def current() -> Scope:
    """The latest open block, else what `hotstart run` and `install` use."""
    latest = entered[-1:]
    return latest[0] if latest else Scope(shared_cache())


def is_url(place: str) -> bool:
    return "://" in place
