"""Watches what a compile in this process uses, and makes conditions of that.

`events` reports what the interpreter does, an `Observation` picks out what its compile asked for,
`Inputs` keeps that, and `conditions` spells it for other hosts. A hit needs only `facts` and
`memory`.

There are four kinds of hook, since no one sees all: an audit hook, diverted built-ins for `os.stat`
and its kin, a few wrappers, and a profiler for the libraries that run. All but the first leave with
the last compile. A variable or a module becomes a *fact*, which is worked out only when a condition
names it. So a lookup passes nothing, and finds a library wherever this process has it. Drawback:
the profiler slows the compile's Python code.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from hotstart import Claim, Files, Key

_Result = TypeVar("_Result")


def observed(
    compile: Callable[[], _Result], claim: Claim, key: Key, *, owned: Any = None, **options: Any
) -> tuple[_Result, Callable[[Any], Files]]:
    """What `compile` returns, and the function that gives its files their conditions."""
    if claim.miss_reason == "the cache is disabled":
        return compile(), lambda files: files
    from hotstart._observer.observation import Observation

    with Observation(key, **options) as observation:
        if owned is not None:
            observation.owns(owned)
        result = compile()
    return result, observation.files
