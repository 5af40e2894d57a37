"""Gives Dynamo the result of a stored trace, with guards on this process's own objects."""

import copy
import sys
from types import SimpleNamespace
from typing import Any

from hotstart.adapters._torch.frames.facts import GUARDS, Answers, Frame, Read, module_named
from hotstart.adapters._torch.frames.pickles import Reader
from hotstart.adapters._torch.frames.stored import Effects, Output, Preface, Summary
from hotstart.adapters._torch.frames.traces import dynamic_parts


class Replay:
    """One stored trace, and one frame."""

    def __init__(self, frame: Frame, content: bytes) -> None:
        self._frame = frame
        self._dynamo = sys.modules["torch._dynamo"]
        self._reader = Reader(content)
        self._renamed = self._reader.renamed
        self._preface: Preface = self._reader.load()
        self._answers = Answers(frame, self._preface.modules)
        self._reader.objects = self._answers.describer.objects
        self._reader.added = self._answers.globals
        self._sizes: dict[Any, dict[str, object]] = {}
        self._shapes: list[str] = []
        self._state: dict[str, Any] = {}
        self.facts, self.checked = self._preface.facts, 0

    def difference(self) -> str | None:
        """What is not as it was for the trace."""
        answers, load = self._answers, self._reader.load
        if answers.at_first() != self._preface.answer:
            return "the set of globals"
        for _ in range(self.facts):
            self.checked += 1
            fact = load()
            if answers.to(fact) != load():
                return str(getattr(fact[0], "name", fact[0]))
            if type(fact) is Read and fact.sizes is not None:
                self._sizes[fact.source] = {"size": fact.sizes[0], "stride": fact.sizes[1]}
        summary: Summary = load()
        if answers.at_last() != summary.answer:
            return "the classes that an abstract one has"
        self._shapes = summary.shapes
        for name in summary.added:
            old, new = f"G[{name!r}]", f"G[{self._renamed(name)!r}]"
            self._shapes = [each.replace(old, new) for each in self._shapes]
        if not answers.hold(self._shapes):
            return "a dynamic size"
        earlier = self._dynamic_state()
        for name, seen in summary.sizes_seen:
            if name not in self._state:
                self._state[name] = copy.copy(earlier.get(name, type(seen)()))
            if self._dynamo.config.automatic_dynamic_shapes:
                self._state[name] |= seen
            else:
                self._state[name] = seen
        if {name: dynamic_parts(each) for name, each in self._state.items()} != summary.dynamism:
            return "which sizes are dynamic"
        return None

    def _dynamic_state(self) -> Any:
        pgo = self._dynamo.pgo
        identity = pgo.CodeId.make(self._frame.code, self._frame.closure)
        return pgo.get_code_state()[identity].automatic_dynamic

    def result(self) -> tuple[Output | None, Effects]:
        """Only if there is no difference."""
        output, effects = self._reader.load()
        return output, effects

    def empty_graph(self, compiler: Any, *, one_graph: bool) -> Any:
        """What Dynamo has before it traces. Its `output_graph` takes the rest."""
        code, names, variables, closure, _ = self._frame
        keys = self._dynamo.bytecode_transformation.get_code_keys()
        graph = self._dynamo.output_graph.OutputGraph(
            *({key: getattr(code, key) for key in keys}, compiler, None, False, None, None),
            *(variables, names, code, [], None, one_graph),
        )
        tracer = SimpleNamespace(
            error_on_graph_break=self._dynamo.utils._get_error_on_graph_break(),
            is_tracing_resume_prologue=False,
            closure=closure,
            f_globals=names,
            output=graph,
        )
        return self._dynamo.output_graph.DynamoTracerOutput(tracer)

    def install(self, output: Output, graph: Any, compiled: Any) -> Any:
        """Returns the new code."""
        frame = self._frame
        modules = {alias: module_named(name) for alias, name in self._preface.modules.items()}
        for name, value in (modules | output.kept).items():
            if frame.globals.setdefault(name, value) is not value:
                raise LookupError(f"{name} is taken")
        installed = dict(output.installed)
        if output.graph is not None:
            function = compiled or self._dynamo.output_graph.noop_graph_call
            reason = "do not trace Dynamo-compiled graph"
            installed[output.graph] = self._dynamo.disable(function, reason=reason)
        for name, value in installed.items():
            graph.install_global_unsafe(self._renamed(name), value)
        for name, recipe in output.resumptions.items():
            code = self._dynamo.resume_execution.ContinueExecutionCache.lookup(frame.code, *recipe)
            graph.install_resume_function_global(self._renamed(name), code, frame.globals)
        graph._cached_replayed_side_effect_source_refs = output.side_effects
        added = installed.keys() | output.resumptions.keys()
        names = tuple(self._renamed(n) if n in added else n for n in output.code["co_names"])
        fields: dict[str, Any] = output.code | {"co_names": names}
        return frame.code.replace(**fields)

    def guards(self, output: Output, graph: Any, hooks: Any, cache_entries: Any) -> Any:
        """Made as after a trace, so later calls cost the same. Raises if they do not hold."""
        module = sys.modules[GUARDS]
        graph.guards.clear()
        for source, check in output.guards:
            graph.guards.add(check.guard(source), collect_debug_stack=False)
        graph.guard_on_key_order.update(output.ordered)
        graph.aotautograd_guards.extend(output.aliasing)
        graph.input_source_to_sizes_strides.update(self._sizes)
        shapes = sys.modules["torch.fx.experimental.symbolic_shapes"]._ShapeGuardsHelper
        parts = module.ShapeCodeParts(shapes(self._shapes), shapes(self._shapes), None, True, [])
        return module.CheckFunctionManager(
            *(self._frame.code, graph, cache_entries, hooks.guard_fail_fn, hooks.guard_filter_fn),
            shape_code_parts=parts,
        )

    def apply(self, effects: Effects) -> None:
        """Leaves the process as the trace would have."""
        torch = sys.modules["torch"]
        for warning in effects.warnings:  # First, since the program may have made it an error.
            warning.give()
        self._dynamic_state().update(self._state)
        for group, counts in effects.counted.items():
            self._dynamo.utils.counters[group].update(counts)
        tensors, visited = list(effects.marked), set[object]()
        for value in self._answers.values.values():
            if issubclass(type(value), torch.nn.Module) and value not in visited:
                for _, module in torch.nn.Module.named_modules(value, memo=visited):
                    tensors += [*module._parameters.values(), *module._buffers.values()]
        for tensor in tensors:
            if tensor is not None:
                self._dynamo.mark_static_address(tensor, guard=False)
