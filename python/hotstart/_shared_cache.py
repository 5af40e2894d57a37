"""The one Cache of a process that all adapters use."""

import functools

import hotstart


@functools.cache
def shared_cache() -> "hotstart.Cache":
    """Opens the cache at the first call, with the settings that apply then."""
    return hotstart.Cache()
