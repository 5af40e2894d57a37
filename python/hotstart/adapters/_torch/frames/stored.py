"""A trace as it is stored: a row of pickles, each of which may refer to what came before.

Preface, (fact, then its answer)..., Summary, (Output or None, Effects)
"""

import sys
from collections import Counter
from types import CodeType
from typing import Any, NamedTuple

from hotstart.adapters._torch.frames.facts import (
    GUARDS,
    Answers,
    Check,
    Fact,
    Read,
    Sizes,
)
from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.frames.pickles import Writer
from hotstart.adapters._torch.frames.traces import Trace, check_of
from hotstart.adapters._torch.frames.values import digest
from hotstart.adapters.kit.given_warnings import Given

_CODE_FIELDS = (
    *("co_cellvars", "co_code", "co_consts", "co_exceptiontable", "co_firstlineno", "co_flags"),
    *("co_linetable", "co_names", "co_nlocals", "co_stacksize", "co_varnames"),
)
_GRAPH = "__compiled_fn"
_RESUME = "__resume_at"


class Preface(NamedTuple):
    modules: dict[str, str]
    """By the globals that Dynamo adds for them."""
    answer: bytes
    facts: int


class Summary(NamedTuple):
    """The conditions that are no facts."""

    answer: bytes
    shapes: list[str]
    added: list[str]
    """The globals that Dynamo added, which those guards may name."""
    sizes_seen: list[tuple[str, Any]]
    dynamism: dict[str, str]


class Output(NamedTuple):
    """The code that takes the frame's place, with the globals that it needs and its guards."""

    code: dict[str, Any]
    graph: str | None
    resumptions: dict[str, tuple[object, ...]]
    installed: dict[str, object]
    kept: dict[str, object]
    guards: list[tuple[Any, Check]]
    ordered: list[Any]
    aliasing: list[Any]
    side_effects: tuple[str, ...]


class Warned(NamedTuple):
    """A warning, with its file by the module's name, since the file may be elsewhere next time."""

    given: Given

    @classmethod
    def of(cls, given: Given) -> "Warned":
        is_modules = given.file == _file_of(given.module)
        return cls(given._replace(file="") if is_modules else given)

    def give(self) -> None:
        self.given._replace(file=self.given.file or _file_of(self.given.module)).give()


def _file_of(module: str | None) -> str:
    return str(getattr(sys.modules.get(module or ""), "__dict__", {}).get("__file__"))


class Effects(NamedTuple):
    """What the trace did to the process."""

    counted: dict[str, Counter[str]]
    warnings: list[Warned]
    marked: list[Any]
    """The tensors that it marked as static."""


class Encoded(NamedTuple):
    content: bytes
    conditions: bytes
    """A digest of them."""
    static: set[int]
    """The ids of the tensors that must have these very sizes."""


def encode(trace: Trace, traced: Any, effects: Effects) -> Encoded:
    """`traced` is None for a frame that is skipped."""
    if trace.obstacle is not None:  # To raise that one would tie the frame's tensors in a cycle.
        raise ObstacleError(trace.obstacle.reason, trace.obstacle.detail)
    graph = traced and traced.tracer_output.output_graph
    guards = list(graph.guards) if graph else []
    for guard in guards:
        trace.read(guard.originating_source, guard.create_fn)
        trace.read(getattr(guard.create_fn, "keywords", {}).get("source_b"))
    sizes = _sizes_in(graph) if graph else {}
    facts = [_with_sizes(fact, sizes) for fact in trace.facts]

    answers = Answers(trace.frame, trace.modules)
    answers.globals.update(trace.installed)
    answers.describer.earlier_marks = trace.earlier_marks
    numbers = answers.describer.numbers
    writer = Writer(numbers, trace.installed, trace.addresses)
    given = [answers.at_first()]
    writer.write(Preface(trace.modules, given[0], len(facts)))
    for fact in facts:
        writer.write(fact)  # It may refer only to what the facts before it came to.
        given.append(answers.to(fact))
        writer.write(given[-1])
    for function in trace.inlined.values():
        if id(function) not in numbers:
            raise ObstacleError("it calls a function that Dynamo did not guard", function)

    shapes = [e for g in guards if g.create_fn_name() == "SHAPE_ENV" for e in g.code_list or ()]
    if not answers.hold(shapes):
        raise ObstacleError("its guards on shapes do not hold")
    last = answers.at_last()
    writer.write(Summary(last, shapes, list(trace.installed), trace.sizes_seen, trace.dynamism))
    marked = [each for each in answers.values.values() if id(each) in trace.earlier_marks]
    writer.write((graph and _output(trace, traced, guards), effects._replace(marked=marked)))
    static = {id(answers.values.get(source)) for source in sizes if None not in sizes[source][0]}
    return Encoded(writer.file.getvalue(), digest((given, last, shapes, trace.dynamism)), static)


def _with_sizes(fact: Fact, sizes: dict[Any, Sizes]) -> Fact:
    if type(fact) is Read and fact.check and fact.check.kind == "TENSOR_MATCH":
        return fact._replace(sizes=sizes.get(fact.source))
    return fact


def _sizes_in(graph: Any) -> dict[Any, Sizes]:
    concrete = sys.modules[GUARDS].convert_to_concrete_values
    rows = graph.input_source_to_sizes_strides.items()
    return {source: (concrete(row["size"]), concrete(row["stride"])) for source, row in rows}


def _output(trace: Trace, traced: Any, guards: list[Any]) -> Output:
    graph, code = traced.tracer_output.output_graph, traced.bytecode
    if graph.torch_function_subclass_inlined or graph.shape_env.specializations:
        raise ObstacleError("its graph is wrapped in other code")
    if graph.user_objects.needs_pre_graph_store() or graph.cudagraph_annotation:
        raise ObstacleError("its graph uses streams, or other objects of this process")
    installed = {name: trace.installed[name] for name in graph.installed_globals}
    graphs = [name for name in installed if name.startswith(_GRAPH)]
    if len(graphs) > 1:
        raise ObstacleError("it has several graphs")
    recipes = {id(made): recipe for made, recipe in trace.resumptions}
    resumptions = {
        name: recipes.get(id(_resumed_code(installed.pop(name))))
        for name in list(installed)
        if name.startswith(_RESUME)
    }
    if None in resumptions.values():
        raise ObstacleError("it has a graph break in a function that it calls")
    return Output(
        code={name: getattr(code, name) for name in _CODE_FIELDS},
        graph=next(iter(graphs), None),
        resumptions={name: recipe or () for name, recipe in resumptions.items()},
        installed={name: value for name, value in installed.items() if name not in graphs},
        kept=trace.kept,
        guards=[(guard.originating_source, check_of(guard.create_fn)) for guard in guards],
        ordered=list(graph.guard_on_key_order),
        aliasing=list(graph.aotautograd_guards),
        side_effects=tuple(graph.get_replayed_side_effect_source_refs()),
    )


def _resumed_code(function: Any) -> CodeType:
    """For code with free variables, Dynamo installs a function that makes the function."""
    if function.__name__ != "_make_fn":
        return function.__code__  # type: ignore[no-any-return]
    cells = (cell.cell_contents for cell in function.__closure__)
    return next(each for each in cells if type(each) is CodeType)
