"""A cache's counters."""

from dataclasses import dataclass


# No tuple, since a program that unpacked one would break when a field is added.
@dataclass(frozen=True, slots=True, kw_only=True)
class Stats:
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
    rejections: int
    """Calls of `Cache.reject`."""
    audits: int
    """Hits that were compiled as well, and compared."""
    mismatches: int
    """Audits that found a difference."""
    evictions: int
    """Entries dropped from disk to meet the budgets."""
    errors: int
    """Reads, writes and leases that the system refused."""
    entries: int
    """In the directory, from all processes; in memory if there is none."""
    bytes: int
    """The size of those entries."""
    seconds_compiling: float
    seconds_waiting: float
    seconds_saved: float
    """The compile time of each hit, less any wait for it."""
