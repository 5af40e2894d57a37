"""Keeps a graph out of every cache if foreign code has read something while it was being made.

A condition would not do, since graphs also go to Inductor's directory and into packages. And it is
known only once the key is made. So the graph is saved under a random one, as is a graph that could
not be described: jobs that package their graphs need it to be saved.
"""

import contextlib
import contextvars
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.graph_keys import GraphKeys
from hotstart.adapters._torch.inductor import AUTOGRAD_CACHE, CODECACHE, COMPILE_FX, TRACERS
from hotstart.adapters.kit.code import library_of
from hotstart.adapters.kit.foreign import is_foreign_module
from hotstart.adapters.kit.observer import observing
from hotstart.adapters.kit.process import log
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.stand_ins import covers_variables_of

# They read for their own ends, whoever calls them. Others, such as `torch.load`, read for a caller.
_COMPILER = (
    *("torch._dynamo", "torch._functorch", "torch._higher_order_ops", "torch._inductor"),
    *("torch._library", "torch._logging", "torch._ops", "torch._subclasses", "torch.fx", "triton"),
)


class _Step:
    """A trace or a lowering. It is observed from a miss on."""

    def __init__(self) -> None:
        self.end = contextlib.ExitStack()
        self._observation: Any = None

    def observe(self) -> None:
        if self._observation is None:
            self._observation = self.end.enter_context(
                observing(
                    compiler=_COMPILER,
                    is_foreign=is_foreign_module,
                    is_exempt=_is_in_the_key,
                    follows_calls=False,
                )
            )

    @property
    def read(self) -> str | None:
        return None if self._observation is None else self._observation.first_read()


_under_way = contextvars.ContextVar[tuple[_Step, ...]]("hotstart.torch.steps", default=())


@contextlib.contextmanager
def _step() -> Iterator[_Step]:
    step = _Step()
    with set_variable(_under_way, (*_under_way.get(), step)), step.end:
        yield step


def _innermost() -> _Step | None:
    return next(reversed(_under_way.get()), None)


class _Latest(threading.local):
    lowering: _Step | None = None


class Reads:
    def __init__(self, hooks: Hooks, keys: GraphKeys) -> None:
        self._keys = keys
        self._latest = _Latest()
        self._has_missed = False
        # By AOTAutograd's key. Its entry is saved after the trace, at the first `backward`.
        self._traces: dict[str, list[_Step]] = {}
        wrap = hooks.wrap_later
        wrap(CODECACHE, "FxGraphCache.load_with_key", self._load, ("key",))
        wrap(CODECACHE, "FxGraphCache._save_graph", self._save_graph, ("key", "compiled_graph"))
        wrap(AUTOGRAD_CACHE, "autograd_cache_key", self._autograd_key)
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.try_load", self._load, ("mod",))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.save", self._save_trace, ("key", "entry"))
        wrap(COMPILE_FX, "_compile_fx_inner", self._lower, ("gm", "example_inputs"))
        for module in TRACERS:
            wrap(module, "aot_module_simplified", self._trace, ("mod", "args"))
        wrap("torch._inductor.async_compile", "AsyncCompile.use_process_pool", self._use_pool)

    def _use_pool(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        """A forked worker would run the program's patches of Triton where nothing observes them."""
        is_forked = sys.modules["torch._inductor.config"].worker_start_method == "fork"
        if is_forked and self._keys.latest_has_patched_triton():
            return False
        return original(*args, **kwargs)

    def _trace(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        with _step():
            return original(*args, **kwargs)

    def _lower(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        with _step() as lowering:
            if self._has_missed:  # A graph for a bundle is lowered without a lookup.
                lowering.observe()
            result = original(*args, **kwargs)
        self._latest.lowering = lowering
        return result

    def _autograd_key(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        key, debug_lines = original(*args, **kwargs)
        if trace := _innermost():
            self._traces.setdefault(key, []).append(trace)
        return key, debug_lines

    def _load(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        loaded = result[0] if isinstance(result, tuple) else result
        if loaded is None and self._keys.latest_has_foreign_code():
            self._has_missed = True
            for step in _under_way.get():
                step.observe()
        return result

    def _save_graph(
        self, original: Original, key: str, compiled_graph: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if (lowering := _innermost()) and lowering.read:
            log.info("hotstart: a graph is not cached: its code uses %s", lowering.read)
            key = compiled_graph._fx_graph_cache_key = self._keys.unrepeatable_key(key)
        return original(key, compiled_graph, *args, **kwargs)

    def _save_trace(
        self, original: Original, key: str, entry: Any, *args: Any, **kwargs: Any
    ) -> Any:
        steps = self._traces.get(key, [])
        if entry.compiled_bw is not None and self._latest.lowering:  # It has just been lowered.
            steps = [*steps, self._latest.lowering]
        if read := next((each.read for each in steps if each.read), None):
            log.info("hotstart: the trace of a graph is not cached: its code uses %s", read)
            key = self._keys.unrepeatable_key(key)
        return original(key, entry, *args, **kwargs)


def _is_in_the_key(frame: FrameType, variable: str | None) -> bool:
    """Whether the key has what is read below this frame."""
    module = str(frame.f_globals.get("__name__"))
    if is_foreign_module(module):
        if variable and covers_variables_of(module):
            return True
        if variable and variable in frame.f_code.co_consts and library_of(frame.f_globals):
            return True
        return frame.f_code.co_name == "uuid"
    return "importlib" in module
