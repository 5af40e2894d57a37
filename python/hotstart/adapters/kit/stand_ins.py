"""What stands in a graph's key for the code of a library that is too large to be read.

Code below Dynamo counts with all that it reaches. A library's adapter may know a shorter
description that says as much.
"""

from collections.abc import Callable
from typing import Any

from hotstart.adapters import Hooks

_Describe = Callable[[object], object]

# With each, the module whose reads it covers.
_describers: dict[_Describe, str | None] = {}


def add_stand_ins(hooks: Hooks, describe: _Describe, *, variables_of: str | None = None) -> None:
    """`describe` gets each value that a key comes to. It returns that, or what counts instead.

    `variables_of` names the module through which the library reads variables, if the stand-ins
    have those.
    """
    _describers[describe] = variables_of
    hooks.on_detach(lambda: _describers.pop(describe))


def stand_in_for(value: object) -> Any:
    found = (describe(value) for describe in _describers)
    return next((each for each in found if each is not value), value)


def covers_variables_of(module: str) -> bool:
    return module in _describers.values()
