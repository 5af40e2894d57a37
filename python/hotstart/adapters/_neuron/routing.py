"""Sends a function's calls to the adapter, under every name that a module has for it."""

import functools
import inspect
import threading
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import hotstart
from hotstart.adapters import Hooks, MisfitError
from hotstart.adapters.kit.rebind import rebind
from hotstart.adapters.kit.scoped import set_attribute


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
        with set_attribute(_thread, "routed", True):
            outcome = guarded(**call.arguments)
        if isinstance(outcome, hotstart.Error):
            raise outcome
        return outcome

    hooks.replace(module, name, routed)
    rebind(hooks, original, routed)
