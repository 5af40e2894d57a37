"""Has Dynamo trace a frame, and stores what it gives or what stood in the way."""

import contextlib
import dataclasses
import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import hotstart
from hotstart.adapters import Hooks
from hotstart.adapters._torch.frames import stored, traces
from hotstart.adapters._torch.frames.backend import BACKENDS_COUNTERS, Link
from hotstart.adapters._torch.frames.call import ESSENCE, LINK, OBSTACLE, TRACE, Call
from hotstart.adapters._torch.frames.lookup import Lookup
from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.frames.values import digest
from hotstart.adapters.kit import given_warnings
from hotstart.adapters.kit.process import log


class Recorder:
    def __init__(self, hooks: Hooks, call: Call, lookup: Lookup, trace: traces.Trace) -> None:
        self._hooks = hooks
        self._call = call
        self._lookup = lookup
        self._trace = trace
        self._dynamo = sys.modules["torch._dynamo"]
        self._link: Link | None = None
        self._seconds = 0.0
        self._warnings: list[given_warnings.Given] = []
        self._counted: dict[str, Counter[str]] = {}

    def trace(self, run: Callable[[], Any]) -> Any:
        counters = self._dynamo.utils.counters
        before = {group: counts.copy() for group, counts in counters.items()}
        with contextlib.ExitStack() as stack:
            if self._trace.obstacle is None:
                self._warnings = stack.enter_context(given_warnings.recording())
            stack.enter_context(traces.recording(self._trace))
            start = time.perf_counter()
            try:
                return run()
            finally:
                self._seconds += time.perf_counter() - start
                groups = counters.keys() - BACKENDS_COUNTERS
                self._counted = {g: counters[g] - before.get(g, Counter()) for g in groups}

    def compile(self, compile: Callable[[], Any], gm: Any, inputs: Any) -> Any:
        """Stands round the call of the backend, which a hit makes too."""
        start, given = time.perf_counter(), len(self._warnings)
        self._link = None
        try:
            call = self._call
            compiled, self._link = call.backend.compile(
                self._trace, compile, call.compiler, gm, inputs
            )
        finally:
            self._seconds -= time.perf_counter() - start
            del self._warnings[given:]
        return compiled

    def is_skip(self, error: Exception) -> bool:
        """Whether Dynamo will take that error to mean that the frame runs as it is."""
        tracer = getattr(error, "_torch_dynamo_tracer_output", None)
        kinds = self._dynamo.exc.SkipFrame, self._dynamo.exc.Unsupported
        is_fatal = self._call.one_graph or tracer is None or tracer.error_on_graph_break
        is_plain = vars(error).get("apply_to_code") and not vars(error).get("frame_exec_strategy")
        return (
            type(error) in kinds and bool(is_plain) and not (is_fatal or self._trace.has_compiled)
        )

    def store(self, traced: Any) -> None:
        """Call it once the guards are made. `traced` is None for a frame that Dynamo skips."""
        call, link = self._call, self._link
        warnings = [stored.Warned.of(each) for each in self._warnings]
        effects = stored.Effects({g: c for g, c in self._counted.items() if c}, warnings, [])
        try:
            with sys.modules["torch"]._C.DisableTorchFunction():
                content, conditions, static = stored.encode(self._trace, traced, effects)
        except (ObstacleError, RecursionError) as error:
            self._note_obstacle(error)
            return
        identity = digest((conditions, link and link.probe)).hex()
        code = traced and digest(traced.bytecode.co_code).hex()
        cache, key, audit, seconds = call.cache, call.key, self._lookup.audit, self._seconds
        hooks = self._hooks
        sizes = {name: str(list(x.shape)) for name, x in call.tensors().items() if id(x) in static}

        # It may be kept until the first `backward`, and so holds nothing of the frame's.
        def publish() -> None:
            members = {
                TRACE: content,
                LINK: json.dumps(link and dataclasses.asdict(link)).encode(),
                ESSENCE: json.dumps([identity, code, link and link.key]).encode(),
            }
            files = hotstart.Files(
                members,
                depends_on_values=sizes,
                depends_on_checks={"the values that the trace saw": identity},
                compile_time=max(seconds, 0.0),
                compare_with=_is_the_same,
            )
            with hooks.guard():
                audit.publish(files) if audit is not None else cache.put(key, files)

        if link is None:
            publish()
        else:
            call.backend.when_stored(link, publish)

    def _note_obstacle(self, error: Exception) -> None:
        """As a variant that serves nobody, whose condition `hotstart why` shows."""
        name = self._call.frame.code.co_qualname
        log.info("hotstart: %s is traced in every process, since %s", name, error)
        reason = getattr(error, "reason", "its values are nested too deeply")
        if reason not in self._lookup.obstacles:
            checks = {f"a frame that is traced in every process, since {reason}": ""}
            files = hotstart.Files({OBSTACLE: reason.encode()}, depends_on_checks=checks)
            self._call.cache.put(self._call.key, files)


def _is_the_same(name: str, stored: bytes, fresh: bytes) -> bool:
    """For an audit. With dynamic sizes, a trace may have other conditions than one that fits."""
    return name != ESSENCE or json.loads(stored)[0] != json.loads(fresh)[0]
