"""Sends a function's calls to the adapter, under every name that a module has for it."""

from __future__ import annotations

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import hotstart
from hotstart.adapters import Hooks, MisfitError


class _Thread(threading.local):
    routed = False


_thread = _Thread()


def route(
    hooks: Hooks,
    module: ModuleType,
    name: str,
    parameters: Sequence[str],
    wrapper: Callable[..., Any],
    prepare: Callable[[dict[str, Any]], None] | None = None,
) -> None:
    """As `Hooks.wrap`, but `wrapper` gets every argument by name, once `prepare` has seen them.

    To fail the call, `wrapper` returns a hotstart.Error: one that it raised would count as its own
    fault. Only a thread's outermost call is routed. An inner one is the same compile, seen by
    the other entry point.
    """
    original = hooks.expect(module, name, parameters)
    signature = inspect.signature(original)
    for parameter in signature.parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise MisfitError(f"{module.__name__}.{name} takes {parameter}")
    guarded = hooks.wrap(module, name, wrapper)

    @functools.wraps(original)
    def routed(*args: Any, **kwargs: Any) -> Any:
        if _thread.routed:
            return original(*args, **kwargs)
        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        if prepare is not None:
            prepare(call.arguments)
        _thread.routed = True
        try:
            outcome = guarded(**call.arguments)
        finally:
            _thread.routed = False
        if isinstance(outcome, hotstart.Error):
            raise outcome
        return outcome

    hooks.replace(module, name, routed)
    _rebind(original, routed)
    # A new search, since modules that were imported meanwhile hold the new function too.
    hooks.on_detach(lambda: _rebind(routed, original))


def _rebind(old: object, new: object) -> None:
    for module in list(sys.modules.values()):
        # Past any __getattribute__ or __class__, either of which would load a lazy module.
        if issubclass(type(module), ModuleType):
            names = object.__getattribute__(module, "__dict__")
            names.update({name: new for name, value in names.copy().items() if value is old})
