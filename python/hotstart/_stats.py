"""A cache's counters."""

from typing import NamedTuple


class Stats(NamedTuple):
    """What one Cache object has done, and what its directory holds."""

    hits: int
    """Lookups that gave an entry, after a wait too."""
    misses: int
    """Lookups that gave none."""
    compiles: int
    """Claims that ended in a publish."""
    waits: int
    """Lookups that waited for another's compile."""
    damaged: int
    """Misses on an entry that failed to verify."""
    stale: int
    """Misses on an entry whose discovered inputs had changed."""
    rejected: int
    """Calls of `Cache.reject`."""
    evictions: int
    """Entries dropped from disk to meet the budgets."""
    errors: int
    """Reads, writes and leases that the system refused."""
    seconds_compiling: float
    seconds_saved: float
    """The compile time of each hit, less any wait for it."""
    entries: int
    """In the directory, from all processes; in memory if there is none."""
    bytes: int
    """The size of those entries."""
