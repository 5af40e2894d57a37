"""Keeps a graph out of every cache if foreign code has read a file while it was being made.

That is known only once the key is made. So the graph is saved under a random one, as is a graph
that could not be described: jobs that package their graphs need it to be saved.
"""

import threading
from types import FrameType
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.extensions.observer import Observation, innermost, listen, observing
from hotstart.adapters._torch.graph_keys import GraphKeys
from hotstart.adapters._torch.inductor import AUTOGRAD_CACHE, CODECACHE, COMPILE_FX, TRACERS
from hotstart.adapters.kit.foreign import is_foreign_module
from hotstart.adapters.kit.process import log

# They read for their own ends, whoever calls them. Others, such as `torch.load`, read for a caller.
_SELF_SERVING = (
    *("_frozen_importlib.", "importlib._bootstrap.", "linecache.", "hotstart.", "triton."),
    *("torch._dynamo.", "torch._functorch.", "torch._higher_order_ops.", "torch._inductor."),
    *("torch._library.", "torch._logging.", "torch._ops.", "torch._subclasses.", "torch.fx."),
)


class _Latest(threading.local):
    lowering: Observation | None = None


class Reads:
    def __init__(self, hooks: Hooks, keys: GraphKeys) -> None:
        self._keys = keys
        self._latest = _Latest()
        # By AOTAutograd's key. Its entry is saved after the trace, at the first `backward`.
        self._traces: dict[str, list[Observation]] = {}
        wrap = hooks.wrap_later
        wrap(CODECACHE, "FxGraphCache.load_with_key", self._load, ("key",))
        wrap(CODECACHE, "FxGraphCache._save_graph", self._save_graph, ("key", "compiled_graph"))
        wrap(AUTOGRAD_CACHE, "autograd_cache_key", self._autograd_key)
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.try_load", self._load, ("mod",))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.save", self._save_trace, ("key", "entry"))
        wrap(COMPILE_FX, "_compile_fx_inner", self._lower, ("gm", "example_inputs"))
        for module in TRACERS:
            wrap(module, "aot_module_simplified", self._trace, ("mod", "args"))

    def _trace(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        with observing(_is_for_foreign_code):
            return original(*args, **kwargs)

    def _lower(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        with observing(_is_for_foreign_code) as lowering:
            result = original(*args, **kwargs)
        self._latest.lowering = lowering
        return result

    def _autograd_key(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        key, debug_lines = original(*args, **kwargs)
        if trace := innermost():
            self._traces.setdefault(key, []).append(trace)
        return key, debug_lines

    def _load(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        loaded = result[0] if isinstance(result, tuple) else result
        if loaded is None and self._keys.latest_has_foreign_code():
            listen()
        return result

    def _save_graph(
        self, original: Original, key: str, compiled_graph: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if (lowering := innermost()) and lowering.read:
            log.info("hotstart: a graph is not cached: its code calls %s", lowering.read)
            key = compiled_graph._fx_graph_cache_key = self._keys.unrepeatable_key(key)
        return original(key, compiled_graph, *args, **kwargs)

    def _save_trace(
        self, original: Original, key: str, entry: Any, *args: Any, **kwargs: Any
    ) -> Any:
        observations = self._traces.get(key, [])
        if entry.compiled_bw is not None and self._latest.lowering:  # It has just been lowered.
            observations = [*observations, self._latest.lowering]
        if read := next((each.read for each in observations if each.read), None):
            log.info("hotstart: the trace of a graph is not cached: its code calls %s", read)
            key = self._keys.unrepeatable_key(key)
        return original(key, entry, *args, **kwargs)


def _is_for_foreign_code(frame: FrameType | None) -> bool:
    """Whether such code is among the callers, up to the nearest that reads for its own ends."""
    is_foreign = False
    while frame is not None:
        module = frame.f_globals.get("__name__")
        if f"{module}.".startswith(_SELF_SERVING):
            # What a module's own code reads as it is imported ends up in its globals.
            return is_foreign and "importlib" not in str(module)
        if is_foreign_module(module):
            if _answers_for_its_reads(frame):
                return False
            is_foreign = True
        frame = frame.f_back
    return is_foreign


def _answers_for_its_reads(frame: FrameType) -> bool:
    """A pass's `uuid()` is in the key, and so is what an object says identifies it."""
    owner = type(frame.f_locals.get("self"))
    return frame.f_code.co_name == "uuid" or hasattr(owner, "__hotstart_key__")
