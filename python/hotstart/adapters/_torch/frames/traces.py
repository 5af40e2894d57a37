"""Notes what one trace of Dynamo's uses, in all of its attempts, whether it guards that or not."""

import contextlib
import contextvars
import functools
import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType, FunctionType
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.frames import orders
from hotstart.adapters._torch.frames.facts import (
    KEYS,
    WHOLE,
    Call,
    Check,
    Fact,
    Frame,
    Import,
    Read,
)
from hotstart.adapters._torch.frames.obstacles import ObstacleError
from hotstart.adapters._torch.frames.values import ADDRESS, MARK
from hotstart.adapters.kit.foreign import is_foreign_module
from hotstart.adapters.kit.scoped import set_variable

_MOST_FACTS = 200_000
_TELLS_OF_THE_PROCESS = re.compile(r"_?(are|get|is)_")
# Dynamo calls these to find a value, which it then guards.
_FINDERS = frozenset({"__getattr__", "__getattribute__"})
# Below an import, code makes values that Dynamo then guards. Below `get_fake_value` it is part of
# the graph, whose keys cover it. The others only make or show a message, for which they may call
# what a notebook or a logger has put in the place of `sys.stdout`.
_HARMLESS_BELOW = frozenset(
    {"_find_and_load", "get_fake_value", "_showwarnmsg", "callHandlers", "lazy_format_graph_code"}
)
# Dynamo takes these from its example, and no description of a tensor has them.
_BEHIND_A_TENSOR = ("_base", "_typed_storage", "_version", "storage", "untyped_storage")
_TAKE_KEYS = ("add", "discard", "get", "pop", "remove", "setdefault")
_TOOL_IDS = (3, 4)  # Those of `sys.monitoring` that Python leaves free.


@dataclass
class Trace:
    frame: Frame
    is_in_backend: bool = False
    has_compiled: bool = False
    obstacle: ObstacleError | None = None
    facts: list[Fact] = field(default_factory=list)
    checks: dict[Any, list[Check]] = field(default_factory=dict)
    """Those among the facts, for each source that is."""
    addresses: set[int] = field(default_factory=set)
    sets: orders.Sets = field(default_factory=orders.Sets)
    inlined: dict[int, FunctionType] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    """By the globals that Dynamo has added for them. So are the next two."""
    installed: dict[str, object] = field(default_factory=dict)
    kept: dict[str, object] = field(default_factory=dict)
    resumptions: list[tuple[CodeType, tuple[object, ...]]] = field(default_factory=list)
    """The code of each function that goes on after a graph break, and what it was made from."""
    earlier_marks: dict[int, str | None] = field(default_factory=dict)
    sizes_seen: list[tuple[str, Any]] = field(default_factory=list)
    """What went into the state by which Dynamo makes a size dynamic, and next what came out."""
    dynamism: dict[str, Any] = field(default_factory=dict)

    def refuse(self, reason: str, detail: object = "") -> None:
        self.obstacle = self.obstacle or ObstacleError(reason, detail)

    def enter(self, code: CodeType) -> None:
        for name in ("__hash__", "__subclasses__"):
            if name in code.co_names:
                self.refuse(f"it calls {name}")

    def add(self, fact: Fact) -> None:
        self.facts.append(fact)
        if len(self.facts) > _MOST_FACTS:
            self.refuse(f"it reads more than {_MOST_FACTS} values")

    def read(self, source: Any, create: Any = None) -> None:
        """`create` is the function of a guard, or `WHOLE` or `KEYS`."""
        if source is None or not source.name:
            return  # The process's state is in the key.
        is_new = source not in self.checks
        check = create if create is None or type(create) is Check else check_of(create)
        known = self.checks.setdefault(source, [])
        if check and check not in known:
            known.append(check)
        elif not is_new:
            return
        self.add(Read(source, check))


def check_of(create: Any) -> Check:
    if type(create) is not functools.partial:
        return Check(create.__name__, {})
    keywords = dict(create.keywords)
    keywords.pop("value", None)  # A tensor, which the source gives too.
    if create.args:  # No guard of that name has a description, so this is an obstacle.
        return Check("SHAPE_ENV", {})
    return Check(create.func.__name__, keywords)


current = contextvars.ContextVar[Trace | None]("hotstart.torch.trace", default=None)


def _tracing() -> Trace | None:
    trace = current.get()
    return None if trace is None or trace.obstacle or trace.is_in_backend else trace


@contextlib.contextmanager
def recording(trace: Trace) -> Iterator[None]:
    """Dynamo holds a lock, so at most one thread is in here."""
    monitoring = sys.monitoring  # type: ignore[attr-defined]
    tool = next((each for each in _TOOL_IDS if monitoring.get_tool(each) is None), None)
    trace.enter(trace.frame.code)
    with set_variable(current, trace), contextlib.ExitStack() as stack:
        if tool is None:
            trace.refuse("other tools leave no place in sys.monitoring")
        else:
            monitoring.use_tool_id(tool, "hotstart")
            stack.callback(monitoring.free_tool_id, tool)
            monitoring.register_callback(tool, monitoring.events.PY_START, _on_call)
            stack.callback(monitoring.register_callback, tool, monitoring.events.PY_START, None)
            monitoring.set_events(tool, monitoring.events.PY_START)
            stack.callback(monitoring.set_events, tool, 0)
        yield


def _on_call(code: CodeType, _offset: int) -> object:
    """Dynamo mostly interprets the program. What it really runs of it may read anything."""
    called = sys._getframe(1)
    home = called.f_globals.get("__name__")
    # torch makes functions from text, in no module.
    if not is_foreign_module(home) or (home is None and code.co_name == "<module>"):
        return sys.monitoring.DISABLE  # type: ignore[attr-defined]
    if (trace := _tracing()) is not None:
        frame: FrameType | None = called
        while frame is not None and frame.f_code.co_name != "compile_frame":
            name, home = frame.f_code.co_name, frame.f_globals.get("__name__")
            if name in _HARMLESS_BELOW or (name in _FINDERS and is_foreign_module(home)):
                return None
            frame = frame.f_back
        trace.refuse("Dynamo runs some of the program while it traces", code.co_qualname)
    return None


def attach(hooks: Hooks) -> None:
    def note(path: str, parameters: tuple[str, ...], noter: Any, *, after: bool = False) -> None:
        """`noter` gets the trace, the result if it comes after the call, and those parameters."""

        def wrapper(original: Original, *args: Any, **kwargs: Any) -> Any:
            if (trace := _tracing()) is None:
                return original(*args, **kwargs)
            given = args[: len(parameters)] + tuple(map(kwargs.get, parameters[len(args) :]))
            if not after:
                _run(hooks, trace, noter, *given)
            result = original(*args, **kwargs)
            if after:
                _run(hooks, trace, noter, result, *given)
            return result

        module, _, name = path.partition(":")
        hooks.wrap_later(f"torch.{module}", name, wrapper, parameters)

    def on_read(noter: Any, variable: Any, reader: FrameType) -> None:
        if (trace := _tracing()) is not None:
            _run(hooks, trace, noter, variable, reader)

    orders.watch(hooks, orders.SETS, "BaseSetVariable", functools.partial(on_read, _of_set))
    orders.watch(hooks, orders.DICTS, "ConstDictVariable", functools.partial(on_read, _of_dict))
    note("_dynamo.variables.constant:ConstantVariable.__init__", ("self",), _text, after=True)
    builder, lazy = "_dynamo.variables.builder:VariableBuilder", "_dynamo.variables.lazy"
    graph, translator = "_dynamo.output_graph:OutputGraph", "_dynamo.symbolic_convert"
    note("_guards:Source.make_guard", ("self", "fn"), Trace.read)
    note(f"{builder}._call_impl", ("self",), lambda trace, it: trace.read(it.source))
    for name in ("peek_type", "peek_value"):
        note(f"{lazy}:LazyVariableTracker.{name}", ("self",), lambda t, it: t.read(it.source))
    note(f"{lazy}:LazyVariableTracker.original_value", ("self",), _key, after=True)
    note(f"{builder}.mark_static_input", ("self", "value"), _mark)
    attribute = "_dynamo.variables.misc:PythonModuleVariable.tp_getattro_impl"
    note(attribute, ("self", "tx", "name"), _attribute_of_module)
    call = "_dynamo.variables.torch:TorchInGraphFunctionVariable.call_function"
    note(call, ("self", "tx", "args", "kwargs"), _call, after=True)
    for name in ("tp_getattro_impl", "call_method"):
        note(f"_dynamo.variables.tensor:TensorVariable.{name}", ("self", "tx", "name"), _of_tensor)
    address = "_dynamo.variables.builtin:BuiltinVariable.call_id"
    note(address, ("self", "tx"), _address, after=True)
    note(f"{translator}:InliningInstructionTranslator.__init__", ("self",), _inline, after=True)
    importer = f"{translator}:InstructionTranslatorBase.import_source"
    note(importer, ("self", "module_name"), _import, after=True)
    note(f"{graph}.install_global_unsafe", ("self", "name", "value"), _install)
    note("_dynamo.codegen:PyCodegen.setup_globally_cached", ("self", "name", "value"), _keep)
    note(f"{graph}.register_attr_or_module", ("self", "target"), _constant)
    note("_dynamo.pgo:update_automatic_dynamic", ("tx", "name", "entry"), _size, after=True)
    resume = "ContinueExecutionCache.lookup"
    hooks.wrap_later("torch._dynamo.resume_execution", resume, _resume, ("cls", "code"))
    # Another thread may be in a compiled function when that is called.
    hooks.when_imported("torch._dynamo.eval_frame", lambda it: it.skip_code(_on_call.__code__))


def _run(hooks: Hooks, trace: Trace, noter: Any, *arguments: Any) -> None:
    try:
        noter(trace, *arguments)
    except Exception as error:
        trace.refuse("the adapter failed")
        hooks.report_fault(error)


def _key(trace: Trace, value: object, lazy: Any) -> None:
    """Dynamo hashes a key as it is, and guards none that it then does not find.

    It also hashes all the keys of each dict that it meets, but guards those if a lookup fails.
    """
    if type(lazy.source).__name__ != "ConstDictKeySource":
        trace.read(lazy.source, None if callable(value) else WHOLE)


def _mark(trace: Trace, _builder: Any, tensor: Any) -> None:
    trace.earlier_marks.setdefault(id(tensor), getattr(tensor, "__dict__", {}).get(MARK))


def _attribute_of_module(trace: Trace, module: Any, _tx: Any, name: str) -> None:
    """No guard says that a module lacks an attribute."""
    sources = sys.modules["torch._dynamo.source"]
    if module.source is not None:
        trace.read(sources.AttrSource(module.source, name))
    elif is_foreign_module(module.value.__name__):
        trace.refuse("it uses a module that Dynamo did not guard", module.value.__name__)


def _call(trace: Trace, result: Any, function: Any, _tx: Any, args: Any, kwargs: Any) -> None:
    """Dynamo calls some of torch's functions at once, and guards few of their results."""
    name = str(getattr(function.value, "__name__", ""))
    if result.is_tensor() or getattr(function.value, "__module__", None) in ("math", "cmath"):
        return
    is_question = function.can_constant_fold_through() or _TELLS_OF_THE_PROCESS.match(name)
    given = [*args, *kwargs.values()]
    if not all(each.is_realized() and each.is_python_constant() for each in given):
        if name == "is_acceptable" or name.startswith("can_use_"):
            trace.refuse("it asks torch about the process", name)
    elif is_question and function.source is not None:
        constants = {key: each.as_python_constant() for key, each in kwargs.items()}
        trace.add(Call(function.source, tuple(x.as_python_constant() for x in args), constants))
    elif (
        (is_question or not given) and result.is_python_constant() and not result.is_constant_none()
    ):
        trace.refuse("it asks torch about the process", name)


def _address(trace: Trace, result: Any, _builtin: Any, translator: Any) -> None:
    """An address can be replaced by another process's, but what is computed from one cannot."""
    place = translator.indexof[translator.current_instruction]
    before = [each.argval for each in translator.instructions[:place] if each.opname != "PUSH_NULL"]
    method = next((a for a, b in reversed(list(itertools.pairwise(before))) if b == "id"), None)
    after = [each.opname for each in translator.instructions[place + 1 :]]
    use = next(name for name in after if not name.startswith("LOAD_"))
    is_given = use == "CALL" and method in _TAKE_KEYS
    is_key = after[0].endswith("_SUBSCR") or use == "CONTAINS_OP" or is_given
    # Python's and torch's own code keep it for a memo.
    if not is_key and is_foreign_module(translator.f_globals.get("__name__")):
        trace.refuse("it uses id for more than a key", translator.f_code.co_qualname)
    trace.addresses.add(result.value)


def _of_dict(trace: Trace, variable: Any, reader: FrameType) -> None:
    if variable.source is not None and orders.uses_keys(variable, reader):
        trace.read(_unless_made(variable.source), KEYS)


def _of_set(trace: Trace, variable: Any, reader: FrameType) -> None:
    is_by_chance = trace.sets.is_by_chance(variable, reader)
    if is_by_chance:
        trace.refuse("it uses the order of a set", reader.f_code.co_qualname)
    elif is_by_chance is not None:
        trace.read(_unless_made(variable.source), WHOLE)


def _unless_made(source: Any) -> Any:
    """As it writes its result, Dynamo gives a source to what the frame has made."""
    root = source
    while hasattr(root, "base"):
        root = root.base
    return None if type(root).__name__ == "TempLocalSource" else source


def _text(trace: Trace, _result: None, constant: Any) -> None:
    if type(constant.value) is str and constant.source is None and ADDRESS.search(constant.value):
        trace.refuse("it makes a text that holds an address")


def _inline(trace: Trace, _result: None, translator: Any) -> None:
    function = getattr(translator.funcvar, "fn", None)
    if type(function) is FunctionType and is_foreign_module(function.__globals__.get("__name__")):
        trace.inlined[id(function)] = function
    trace.enter(translator.f_code)


def _of_tensor(trace: Trace, _tensor: Any, _tx: Any, name: str) -> None:
    if name in _BEHIND_A_TENSOR:
        trace.refuse(f"it asks for a tensor's {name}")


def _import(trace: Trace, source: Any, translator: Any, module: str) -> None:
    instruction = translator.current_instruction
    if instruction.opname == "IMPORT_NAME":
        place = translator.indexof[instruction]
        level, members = (each.argval for each in translator.instructions[place - 2 : place])
        package = translator.calc_package() if level else None
        trace.add(Import(instruction.argval, members, level, package))
    if source.global_name not in trace.installed:
        trace.modules[source.global_name] = module


def _install(trace: Trace, _graph: Any, name: str, value: object) -> None:
    trace.installed[name] = value


def _keep(trace: Trace, codegen: Any, name: str, value: object) -> None:
    trace.kept[re.sub(r"\W+", "_", name, flags=re.ASCII)] = value


def _constant(trace: Trace, _graph: Any, target: object) -> None:
    """The body of a branch or of an autograd.Function is no such thing."""
    is_body = isinstance(target, sys.modules["torch"].fx.GraphModule)
    if not is_body:
        trace.refuse("its graph holds a tensor or a result of this process as a constant")


def _size(trace: Trace, merged: Any, translator: Any, name: str, entry: Any) -> None:
    # For a function that is inlined, the state only decides when to recompile.
    if translator.f_code is trace.frame.code:
        trace.sizes_seen.append((name, entry))
        trace.dynamism[name] = dynamic_parts(merged)


def dynamic_parts(entry: Any) -> str:
    """Of an entry in Dynamo's state for a frame, all but the sizes that stay static."""
    return re.sub(
        r"(?<!dim=)-?\b\d+(\.\d+)?\b", "n", repr((entry.scalar, entry.size, entry.stride))
    )


def _resume(original: Original, cls: Any, code: CodeType, *recipe: Any) -> Any:
    made = original(cls, code, *recipe)
    if (trace := _tracing()) is not None and code is trace.frame.code:
        trace.resumptions.append((made, recipe))
    return made
