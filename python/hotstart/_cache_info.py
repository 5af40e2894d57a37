"""What `cache_info()` returns. It is imported at the first such call, as `typing` is slow."""

from typing import NamedTuple


class CacheInfo(NamedTuple):
    """The counts of one cached function since it was defined or cleared."""

    hits: int
    misses: int
    currsize: int
