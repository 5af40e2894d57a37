"""Looks for a stored trace that serves a frame, and loads it."""

import contextlib
import json
import sys
from typing import Any

import hotstart
from hotstart.adapters._torch.frames.backend import Link
from hotstart.adapters._torch.frames.call import LINK, OBSTACLE, TRACE, Call
from hotstart.adapters._torch.frames.replay import Replay
from hotstart.adapters.kit.process import log

# A program that differs in each run leaves many variants. A lookup ends once it has checked this
# many facts, and as many as that many traces have. Either takes about as long as the trace.
_FACTS, _TRACES = 10_000, 10


class _GivenUpError(Exception):
    """It ends the lookup."""


class Lookup:
    def __init__(self, call: Call, *, may_hit: bool, is_audit: bool) -> None:
        self._call = call
        self._may_hit = may_hit
        self._is_audit = is_audit
        self._torch = sys.modules["torch"]
        self._checked = 0
        self.obstacles: set[str] = set()
        """Those that the cache has on record."""
        self.audit: hotstart.Claim | None = None
        self.is_hit = False
        self.traced: Any = None
        """What Dynamo's trace would have given. On a hit, None means that it skips the frame."""
        self.guards: Any = None

    def run(self) -> None:
        cache, key = self._call.cache, self._call.key
        sizes = {name: str(list(tensor.shape)) for name, tensor in self._call.tensors().items()}
        with contextlib.suppress(hotstart.MissError, _GivenUpError):
            if not self._is_audit:
                cache.get(key, values=sizes, check=self._serves)
                return
            claim = cache.claim(key, audit=True, values=sizes, check=self._serves)
            if claim.is_audit:
                self.audit = claim
            else:
                claim.release()

    def _serves(self, entry: hotstart.Entry) -> bool:
        """It loads the entry, since only that shows that its graph is still there."""
        if OBSTACLE in entry:
            self.obstacles.add(entry.text(OBSTACLE))
        if OBSTACLE in entry or not self._may_hit:
            return False
        try:
            replay = Replay(self._call.frame, bytes(entry[TRACE]))
            if self._checked > _FACTS + _TRACES * replay.facts:
                raise _GivenUpError
            with self._torch._C.DisableTorchFunction():
                difference = replay.difference()
            self._checked += replay.checked
            if difference is None:
                link = json.loads(entry.text(LINK))
                if self._load(replay, link and Link(**link)):
                    return True
                difference = "the compiler, or its graph is no longer stored"
        except _GivenUpError:
            raise
        except Exception as error:  # A trace decides whether that is the program's to see.
            difference = repr(error)
        name = self._call.frame.code.co_qualname
        log.info("hotstart: a stored trace of %s differs in %s", name, difference)
        raise hotstart.StaleError(f"the stored trace differs in {difference}")

    def _load(self, replay: Replay, link: Link | None) -> bool:
        call, convert = self._call, self._torch._dynamo.convert_frame
        output, effects = replay.result()
        as_in_a_trace = convert.preserve_global_state
        tracer = as_in_a_trace(replay.empty_graph)(call.compiler, one_graph=call.one_graph)
        graph, compiled = tracer.output_graph, None
        with contextlib.ExitStack() as undo:
            undo.callback(tracer._cleanup_output_graph)
            if link is not None:
                find = call.backend.fits if self._is_audit else call.backend.load
                with self._torch._guards.tracing(graph.tracing_context):
                    compiled = as_in_a_trace(find)(call.compiler, link)
                if not compiled:
                    return False
            if self._is_audit:
                return True
            if output is not None:
                code = replay.install(output, graph, compiled)
                guards = replay.guards(output, graph, call.hooks, call.cache_entries)
            replay.apply(effects)
            if output is not None:
                self.traced, self.guards = convert.DynamoOutput(tracer, code, [], None), guards
                undo.pop_all()
        self.is_hit = True
        return True
