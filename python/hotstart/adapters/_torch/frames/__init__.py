"""Dynamo's traces, so that a second process makes none. See docs/reference/torch.md.

Dynamo's guards say when a result stays right within one process, where code and classes do not
change. A stored trace has *facts* instead: each value that the trace came to, guarded or not, with
a description of it. If they hold for a frame, its guards are made again from this process's values.

That rests on what one release of Dynamo reads without a guard, so any other traces as ever.

torch's own packages will not do: they read a guard's expected value again at load, and drop the
guards on identities, so they miss edits. The graph is found by AOTAutograd's stored key, which
holds only while the key of an empty graph is the same. A new release is added to `TESTED` once its
source has been read.
"""

import contextvars
import functools
import sys
from dataclasses import dataclass
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch import subjects
from hotstart.adapters._torch.frames import keys, lowering, traces
from hotstart.adapters._torch.frames.backend import Backend
from hotstart.adapters._torch.frames.call import Call
from hotstart.adapters._torch.frames.facts import Frame
from hotstart.adapters._torch.frames.lookup import Lookup
from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.frames.recorder import Recorder
from hotstart.adapters._torch.graph_fields import GraphFields
from hotstart.adapters._torch.graph_keys import GraphKeys
from hotstart.adapters._torch.graphs import is_audited
from hotstart.adapters.kit.audits import chooses_audit
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.spans import span

TESTED = ("2.16.0",)
_CONVERT = "torch._dynamo.convert_frame"
_FRAME = ("code", "globals", "locals", "builtins", "closure", "compiler_fn", "one_graph")
_MORE = ("export", "export_constraints", "hooks", "cache_entry", "cache_entries")


def fits(torch: Any) -> bool:
    """Only `sys.monitoring` shows what runs during a trace without slowing it."""
    return torch.__version__.partition("+")[0] in TESTED and hasattr(sys, "monitoring")


class _Skipped(BaseException):
    """It passes through Dynamo, which would report an exception as an error of its own."""


@dataclass
class _Compile:
    """What Dynamo's steps for one frame hand on to each other."""

    given: dict[str, Any]
    guards: Any = None
    recorder: Recorder | None = None


_compile = contextvars.ContextVar[_Compile | None]("hotstart.torch.frame", default=None)


class Frames:
    def __init__(self, hooks: Hooks, fields: GraphFields, graph_keys: GraphKeys) -> None:
        self._hooks = hooks
        self._backend = Backend(hooks, fields, graph_keys)
        keys.attach(hooks)
        traces.attach(hooks)
        wrap = hooks.wrap_later
        wrap(_CONVERT, "_compile", self._compile, (*_FRAME, *_MORE))
        wrap(_CONVERT, "compile_frame", self._trace, _FRAME)
        wrap(_CONVERT, "DynamoOutput.build_guards", self._build_guards, ("self",))
        call = "OutputGraph._call_user_compiler"
        wrap("torch._dynamo.output_graph", call, self._call_backend, ("self", "gm"))

    def _compile(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip((*_FRAME, *_MORE), args, strict=False)) | kwargs
        try:
            with set_variable(_compile, _Compile(given)):
                return original(*args, **kwargs)
        except _Skipped:
            reason = "Dynamo decided to skip the frame in an earlier process"
            return sys.modules[_CONVERT].ConvertFrameReturn(skip_reason=reason)

    def _trace(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        compile, run = _compile.get(), functools.partial(original, *args, **kwargs)
        # torch.export comes here directly, and may do so within another frame's compile.
        is_own = compile is not None and args[:1] == (compile.given["code"],)
        call = self._call_for(compile.given, kwargs) if compile and is_own else None
        if compile is None or call is None:
            with set_variable(traces.current, None), set_variable(_compile, None):
                return run()

        trace = traces.Trace(call.frame, obstacle=keys.obstacle_in_state())
        is_audit = chooses_audit(call.cache)
        with set_variable(is_audited, is_audit), set_variable(traces.current, None):
            lookup = Lookup(call, may_hit=trace.obstacle is None, is_audit=is_audit)
            with span("load", f"torch {subjects.current()}"):
                lookup.run()
            if lookup.is_hit and lookup.traced is None:
                raise _Skipped
            if lookup.is_hit:
                compile.guards = lookup.guards
                return lookup.traced
            lowering.load()
            recorder = compile.recorder = Recorder(self._hooks, call, lookup, trace)
            try:
                return recorder.trace(run)
            except Exception as error:
                with self._hooks.guard():
                    if recorder.is_skip(error):
                        recorder.store(None)
                raise

    def _call_for(self, given: dict[str, Any], options: dict[str, Any]) -> Call | None:
        code, names, variables, _, closure, compiler, one_graph = map(given.__getitem__, _FRAME)
        if not keys.is_wanted(compiler, given["hooks"], options):
            return None
        limits = {ask: ask() for ask in (sys.getrecursionlimit, sys.get_int_max_str_digits)}
        frame = Frame(code, names, variables, closure, limits)
        try:
            key = subjects.named(keys.key_of(frame, compiler, one_graph=one_graph))
        except (ObstacleError, RecursionError):  # From a setting.
            return None
        known = given["hooks"], given["cache_entries"], self._hooks.cache, key, self._backend
        return Call(frame, compiler, one_graph, *known)

    def _call_backend(self, original: Original, graph: Any, gm: Any, inputs: Any) -> Any:
        compile = _compile.get()
        if compile is None or compile.recorder is None:
            return original(graph, gm, inputs)
        with set_variable(_compile, None):
            return compile.recorder.compile(lambda: original(graph, gm, inputs), gm, inputs)

    def _build_guards(self, original: Original, traced: Any, *args: Any, **kwargs: Any) -> Any:
        compile = _compile.get()
        if compile is not None and compile.guards is not None:
            return compile.guards
        guards = original(traced, *args, **kwargs)
        if compile is not None and compile.recorder is not None:
            compile.recorder.store(traced)
        return guards
