"""Hooks for functions that other modules import by name."""

import sys
from types import ModuleType

from hotstart.adapters import Hooks


def rebind(hooks: Hooks, old: object, new: object, *, name: str | None = None) -> None:
    """Gives `new` to every module that holds `old`, until the adapter is detached.

    With `name`, other names are not searched, which is much quicker among thousands of modules.
    """
    _swap(old, new, name)
    # A new search, since modules that were imported meanwhile hold the new function too.
    hooks.on_detach(lambda: _swap(new, old, name))


def _swap(old: object, new: object, name: str | None) -> None:
    for module in list(sys.modules.values()):
        # Past any __getattribute__ or __class__, either of which would load a lazy module.
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")
            for each in list(names) if name is None else (name,):
                if names.get(each) is old:
                    names[each] = new
