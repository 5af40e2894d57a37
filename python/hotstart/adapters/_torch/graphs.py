"""Lowered FX graphs, and the AOTAutograd entries that refer to them.

One key of Inductor's has a variant for each set of shape guards, and for each vector ISA that its
C++ may be written for. An AOTAutograd key is never leased, since its entry is not complete until
the program first calls `backward`.
"""

import ast
import contextlib
import contextvars
import functools
import pickle
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.collectives import may_meet_other_ranks
from hotstart.adapters._torch.graph_keys import GraphKeys
from hotstart.adapters._torch.inductor import AUTOGRAD_CACHE, CODECACHE, COMPILE_FX, CONFIG
from hotstart.adapters._torch.isa_list import IsaList
from hotstart.adapters._torch.stopwatch import Stopwatch
from hotstart.adapters._torch.subjects import named
from hotstart.adapters.kit.audits import by_form, chooses_audit
from hotstart.adapters.kit.leases import Leases
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.torch_state import has_process_group

_GRAPH = "graph.pickle"
_GUARDS = "guards"
_ISA = "isa"  # Empty unless the graph holds C++, which is written for one vector ISA.
# With one of these set, timings choose the code.
_TUNING = ("max_autotune", "max_autotune_gemm", "benchmark_fusion", "benchmark_combo_kernel")
# The wrapper's own benchmark, which has the sizes that the graph was first called with.
_EXAMPLE = ("benchmark_compiled_module", "get_args")

_Candidate = tuple[object, bytes, bool]


@dataclass
class _Compile:
    """One call of Inductor for one FX graph."""

    max_wait: float | None
    audit: bool | None
    # For each key of Inductor's, since when it is leased.
    leased: dict[str, float] = field(default_factory=dict)
    # Why there was no lookup, if there was none.
    obstacle: str = "Inductor's cache of graphs is off"


_compile = contextvars.ContextVar[_Compile | None]("hotstart.torch.compile", default=None)
is_audited = contextvars.ContextVar[bool | None]("hotstart.torch.is_audited", default=None)
"""Set where the lookup of a frame has made that choice already."""
# Says whether a guard's expression holds, while Inductor looks for a graph.
_holds = contextvars.ContextVar[Callable[[str], bool]]("hotstart.torch.holds")
# What Inductor is saving. Its other writes unpack artifacts, and must reach its directory.
_saving = contextvars.ContextVar[Any]("hotstart.torch.saving", default=None)


class Graphs:
    def __init__(self, hooks: Hooks, keys: GraphKeys, isas: IsaList, builds: Stopwatch) -> None:
        self._hooks = hooks
        self._keys = keys
        self._isas = isas
        self._builds = builds
        self._leases = Leases()
        self._tracing_since: dict[str, float] = {}
        self._tracing_seconds: dict[str, float] = {}
        self._audits: dict[str, hotstart.Claim] = {}
        wrap = hooks.wrap_later
        parameters: tuple[str, ...] = ("cls", "local", "remote_cache", "key")
        wrap(CODECACHE, "GuardedCache.iterate_over_candidates", self._candidates, parameters)
        parameters = ("cls", "key", "local", "remote_cache", "evaluate_guards", "hints")
        wrap(CODECACHE, "GuardedCache.find_guarded_entry", self._find, parameters)
        wrap(CODECACHE, "FxGraphCache._save_graph", self._save, ("key", "compiled_graph"))
        wrap(AUTOGRAD_CACHE, "AOTAutogradCache.save", self._save, ("key", "entry"))
        for module, cache in ((CODECACHE, "FxGraphCache"), (AUTOGRAD_CACHE, "AOTAutogradCache")):
            wrap(module, f"{cache}._write_to_local_cache", self._write, ("key", "content"))
        wrap(COMPILE_FX, "_compile_fx_inner", self._compile, ("gm", "example_inputs"))
        wrap(CODECACHE, "FxGraphCache.prepare_key", self._prepare_key, ("gm", "example_inputs"))
        wrap(COMPILE_FX, "fx_codegen_and_compile", self._lower, ("gm", "example_inputs"))

    def _prepare_key(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        key, info = original(*args, **kwargs)
        if (compile := _compile.get()) is not None:
            inductors = (info or {}).get("cache_bypass_reason")
            compile.obstacle = inductors or self._keys.latest_obstacle() or "it has no key"
        return key, info

    def _lower(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        compile = _compile.get()
        is_bundled = self._hooks.module("torch._functorch.config").bundled_autograd_cache
        if compile is None or compile.leased or is_bundled:
            return original(*args, **kwargs)
        name = named(hotstart.Key("torch.graph", obstacle=compile.obstacle))
        with self._hooks.cache.bypass(name, compile.obstacle):
            return original(*args, **kwargs)

    def _compile(self, original: Original, gm: Any, *args: Any, **kwargs: Any) -> Any:
        audit = any(key in self._audits for key in self._tracing_since) or None
        while self._tracing_since:
            key, since = self._tracing_since.popitem()
            self._tracing_seconds[key] = time.perf_counter() - since
        must_not_wait = may_meet_other_ranks(gm, self._hooks.module(CONFIG))
        compile = _Compile(0 if must_not_wait else None, audit)
        with set_variable(_compile, compile), self._leases.scope():
            return original(gm, *args, **kwargs)

    def _find(
        self,
        original: Original,
        cls: Any,
        key: str,
        local: bool,
        remote_cache: object,
        evaluate_guards: Callable[[str, Any], bool],
        hints: Any,
    ) -> Any:
        with set_variable(_holds, lambda guards: evaluate_guards(guards, hints)):
            return original(cls, key, local, remote_cache, evaluate_guards, hints)

    def _candidates(
        self, original: Original, cls: Any, local: bool, remote_cache: object, key: str
    ) -> Iterator[_Candidate]:
        # Inductor's directory has a graph only if it was unpacked there, or is of use only there.
        yield from original(cls, local, None, key)
        if local and (stored_as := self._keys.find(key)) is not None:
            with self._hooks.guard():
                yield from self._stored_candidate(cls, key, stored_as)
        yield from original(cls, False, remote_cache, key)

    def _stored_candidate(
        self, cls: Any, key: str, stored_as: hotstart.Key
    ) -> Iterator[_Candidate]:
        cache = self._hooks.cache
        compile = _compile.get() if stored_as.name == "torch.graph" else None
        look_up: Callable[..., hotstart.Entry | None] = cache.get
        if compile is not None:
            options: dict[str, Any] = {"max_wait": compile.max_wait, "audit": compile.audit}
            look_up = functools.partial(self._leases.look_up, cache, **options)
        # Ranks that trace may agree on a partition, and so none traces alone.
        elif stored_as.name == "torch.autograd" and self._is_audit() and not has_process_group():
            look_up = functools.partial(self._begin_audit, key)

        while (entry := look_up(stored_as, check=self._serves)) is not None:
            content = bytes(entry[_GRAPH])
            try:
                candidate = pickle.loads(content)
            except Exception as error:
                cache.reject(stored_as, f"it cannot be unpickled: {error!r}")
                continue
            if self._is_wanted_as_a_file():
                cls._write_to_local_cache(key, content)
            yield candidate, content, True
            return

        if compile is not None:
            compile.leased[key] = time.perf_counter()
        elif stored_as.name == "torch.autograd":
            self._tracing_since[key] = time.perf_counter()

    def _is_audit(self) -> bool:
        chosen = is_audited.get()
        return chooses_audit(self._hooks.cache) if chosen is None else chosen

    def _begin_audit(self, key: str, stored_as: hotstart.Key, **options: Any) -> None:
        """An audit holds no lease, so it can last until the first `backward`."""
        with contextlib.suppress(hotstart.MissError):
            claim = self._hooks.cache.claim(stored_as, audit=True, **options)
            if claim.is_audit:
                self._audits[key] = claim
            else:
                claim.release()

    def _essence(self, name: str, content: bytes) -> object:
        """What an audit compares: the code, without the comments that say where it came from."""
        if name != _GRAPH:
            return content
        entry, config = pickle.loads(content), self._hooks.module(CONFIG)
        if not hasattr(entry, "source_code"):
            graphs = [entry.aot_forward_graph_str, entry.aot_backward_graph_str]
        elif any(getattr(config, setting, False) for setting in _TUNING):
            graphs = [entry.inductor_post_grad_graph_str]
        else:
            parts = ast.parse(entry.source_code).body
            return [ast.dump(each) for each in parts if getattr(each, "name", "") not in _EXAMPLE]
        return [re.sub(r"#.*", "", graph or "").split() for graph in graphs]

    def _serves(self, entry: hotstart.Entry) -> bool:
        guards, isa = entry.text(_GUARDS), entry.text(_ISA)
        if guards and not _holds.get()(guards):
            return False
        return not isa or isa == self._isas.picked()

    def _save(self, original: Original, key: str, graph: object, *args: Any, **kwargs: Any) -> Any:
        with set_variable(_saving, graph):
            return original(key, graph, *args, **kwargs)

    def _write(self, original: Original, key: str, content: bytes) -> None:
        graph, stored_as = _saving.get(), self._keys.find(key)
        audit = self._audits.pop(key, None)
        if self._keys.is_unrepeatable(key) and not self._is_wanted_as_a_file():
            return
        if graph is None or stored_as is None or self._needs_its_directory(content):
            original(key, content)
            return
        texts = {_GUARDS: graph.guards_expr or "", _ISA: self._isa_of(content)}
        compile = _compile.get()
        if compile is not None and key in compile.leased:
            seconds = self._builds.idle_since(compile.leased.pop(key))
        else:
            seconds = self._tracing_seconds.pop(key, 0.0)
        files = hotstart.Files(
            {_GRAPH: content} | {name: text.encode() for name, text in texts.items()},
            depends_on_checks={name: text for name, text in texts.items() if text},
            compile_time=seconds,
            compare_with=by_form(self._essence),
        )
        if audit is not None:
            audit.publish(files)
        else:
            self._leases.publish(self._hooks.cache, stored_as, files)
        if self._is_wanted_as_a_file():
            original(key, content)

    def _isa_of(self, content: bytes) -> str:
        return self._isas.picked() if self._isas.was_asked_for and b"_pybinding" in content else ""

    def _needs_its_directory(self, content: bytes) -> bool:
        """A C++ wrapper opens its GPU binaries by their paths in Inductor's directory."""
        directory: str = self._hooks.module(CODECACHE).cache_dir()
        # The bare directory may be in any graph, among the variables of its script for bug reports.
        return b"CppWrapperCodeCache" in content and f"{directory}/".encode() in content

    def _is_wanted_as_a_file(self) -> bool:
        """Servers such as vLLM turn AOTAutograd's cache off, and later ask by Inductor's bare key.

        Only Inductor's directory can answer that.
        """
        return not self._hooks.module("torch._functorch.config").enable_autograd_cache
