"""What a code object does and which names it uses, apart from where it stands in its file."""

import dis
import enum
import functools
import hashlib
import re
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

_PADDING = {"NOP", "EXTENDED_ARG", "NOT_TAKEN"}
_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
_CONSTANTS = frozenset(dis.hasconst)
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_LOCAL_LOADS = {"LOAD_FAST", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"}
_LOADS = _GLOBAL_LOADS | _LOCAL_LOADS | {"LOAD_CONST"}
_STORES = {"STORE_GLOBAL", "STORE_NAME", "STORE_FAST", "STORE_DEREF"}
_SYNONYMS = {"LOAD_FAST_CHECK": "LOAD_FAST", "LOAD_SMALL_INT": "LOAD_CONST"}

# The compiler gives a class body its line number, and a tuple in the order of a set.
_CLASS_BOOKKEEPING = ("__firstlineno__", "__static_attributes__")

# The attributes that a format string takes, as in "{0.flags}".
_FIELD = re.compile(r"\.(\w+)(?=[^{}]*[{}])")


class Write(enum.Enum):
    """The forms of a use that may do no more than write. `1` stands for a literal number."""

    CALL = "value.name(...)"
    COUNT = "value += 1"
    COUNT_ATTRIBUTE = "value.name += 1"
    COUNT_ITEM = "value[key] += 1"
    SET_ATTRIBUTE = "value.name = ..."
    SET_ITEM = "value[key] = ..."


class Use(NamedTuple):
    """A variable and the attributes taken from it, as in `config.target.name`."""

    is_global: bool
    name: str
    attributes: tuple[str, ...] = ()
    write: Write | None = None
    """If its form has a name, that is the last of the attributes."""
    is_searched: bool = False
    """The value is only the right side of `in`."""
    arguments: tuple[object, ...] | None = None
    """What it is called or indexed with, if that is a row of constants and variables.

    A literal string is itself, `__name__` is `...`, and any other is None.
    """


class Import(NamedTuple):
    """`import module`, or `from module import member`, and the variable that it sets."""

    variable: str
    module: str
    level: int
    member: str | None
    is_aliased: bool
    """`import a.b as c` gives `a.b`, whereas `import a.b` gives `a`."""
    is_local: bool


class Summary(NamedTuple):
    """A code object together with those nested in it."""

    digest: bytes
    uses: tuple[Use, ...]
    imports: tuple[Import, ...]
    reads: frozenset[str]
    """The attributes that it reads, from whatever object."""
    assigned: frozenset[str]
    """The shared variables, the attributes and the literal keys that it assigns to."""


class _Step(NamedTuple):
    op: str
    arg: Any


_END = _Step("END", None)


@functools.lru_cache(maxsize=4096)
def summarize(code: CodeType) -> Summary:
    steps, handlers = _steps(code)
    shape = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    names = (code.co_name, code.co_varnames, code.co_cellvars, code.co_freevars)
    listing = [(op, _constant(arg)) for op, arg in steps]
    digest = hashlib.sha256(ascii((shape, names, listing, handlers)).encode()).digest()

    steps += [_END] * 6
    uses, imports = list(_uses(steps)), list(_imports(steps))
    reads: set[str] = set()
    assigned: set[str] = set()
    for i, (op, arg) in enumerate(steps):
        if op in _ATTRIBUTE_LOADS:
            reads.add(arg)
        elif op == "LOAD_CONST":  # It may be meant for getattr, `format` or a class pattern.
            for text in arg if isinstance(arg, tuple) else [arg]:
                if isinstance(text, str):
                    reads.update([text, *(_FIELD.findall(text) if "{" in text else ())])
            if isinstance(arg, str) and steps[i + 1].op == "STORE_SUBSCR":
                assigned.add(arg)
        elif (
            op == "STORE_GLOBAL"
            or (op == "STORE_DEREF" and arg in code.co_freevars)
            or (op == "STORE_ATTR" and code.co_name != "__init__")
        ):
            assigned.add(arg)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            nested = summarize(constant)
            uses += nested.uses
            imports += nested.imports
            reads |= nested.reads
            assigned |= nested.assigned
    return Summary(
        digest, tuple(dict.fromkeys(uses)), tuple(imports), frozenset(reads), frozenset(assigned)
    )


def _steps(code: CodeType) -> tuple[list[_Step], list[tuple[int, ...]]]:
    """The instructions and exception handlers, with nothing that depends on line breaks."""
    bytecode = dis.Bytecode(code)
    steps: list[_Step] = []
    position: dict[int, int] = {}
    jumps = []
    for instruction in bytecode:
        position[instruction.offset] = len(steps)
        op, arg = instruction.opname.replace("_BORROW", ""), instruction.argval
        op = _SYNONYMS.get(op, op)
        if op in _PADDING:
            continue
        if op.count("_FAST") == 2:  # Two instructions, fused because they share a line.
            first, second, _ = op.split("_FAST")
            steps += [_Step(f"{first}_FAST", arg[0]), _Step(f"{second[1:]}_FAST", arg[1])]
            continue
        if instruction.opcode in _JUMPS:
            jumps.append(len(steps))
        elif instruction.opcode in _CONSTANTS:
            arg = code.co_consts[instruction.arg or 0]
        elif op == "LOAD_ATTR" and sys.version_info >= (3, 12) and (instruction.arg or 0) & 1:
            op = "LOAD_METHOD"
        elif op == "BINARY_OP":
            arg = instruction.argrepr
        elif op == "STORE_NAME" and arg in _CLASS_BOOKKEEPING and steps[-1].op == "LOAD_CONST":
            steps[-1] = _Step("LOAD_CONST", None)
        elif op != "LOAD_CONST" and not op.startswith(("LOAD_", "STORE_", "DELETE_", "IMPORT_")):
            arg = instruction.arg
        steps.append(_Step(op, arg))
    for i in jumps:
        steps[i] = _Step(steps[i].op, position[steps[i].arg])
    handlers: list[tuple[int, ...]] = [
        (position[h.start], position.get(h.end, len(steps)), position[h.target], h.depth, h.lasti)
        for h in bytecode.exception_entries  # type: ignore[attr-defined]
    ]
    return steps, handlers


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return ["code", summarize(value).digest]
    if isinstance(value, frozenset):
        return ["set", sorted(ascii(_constant(item)) for item in value)]
    if isinstance(value, tuple):
        return tuple(map(_constant, value))
    return value


def _uses(steps: list[_Step]) -> Iterator[Use]:
    for i, (op, name) in enumerate(steps):
        if op not in _GLOBAL_LOADS and op not in _LOCAL_LOADS:
            continue
        end = i + 1
        while steps[end].op in _ATTRIBUTE_LOADS:
            end += 1
        attributes = tuple(step.arg for step in steps[i + 1 : end])
        is_searched, arguments = steps[end].op == "CONTAINS_OP", _arguments(steps, end)
        write, more = _write(steps[end - 1], steps[end : end + 6])
        yield Use(op in _GLOBAL_LOADS, name, (*attributes, *more), write, is_searched, arguments)


def _arguments(steps: list[_Step], start: int) -> tuple[object, ...] | None:
    """What the steps from `start` on call or index the value on top of the stack with."""
    arguments: list[object] = []
    i = start + (steps[start].op == "PUSH_NULL")
    while steps[i].op in _LOADS or (arguments and steps[i].op in _ATTRIBUTE_LOADS):
        op, arg = steps[i]
        if op in _ATTRIBUTE_LOADS:
            arguments[-1] = None
        elif op == "LOAD_CONST":
            arguments.append(arg if isinstance(arg, str) else None)
        else:
            arguments.append(... if steps[i] == ("LOAD_GLOBAL", "__name__") else None)
        i += 1
    # A call with another count is of some other function, inside or around this one.
    is_call = steps[i].op in ("CALL", "PRECALL") and steps[i].arg == len(arguments)
    is_index = steps[i].op == "BINARY_SUBSCR" or steps[i] == ("BINARY_OP", "[]")
    return tuple(arguments) if is_call or (is_index and len(arguments) == 1) else None


def _write(load: _Step, steps: list[_Step]) -> tuple[Write | None, list[str]]:
    """What the steps do with the value that `load` gave, and the attribute that they name."""
    first, second, third = steps[:3]
    is_called = sys.version_info >= (3, 13) and load.op == "LOAD_ATTR" and first.op == "PUSH_NULL"
    if load.op == "LOAD_METHOD" or is_called:
        return Write.CALL, []
    if first.op == "STORE_ATTR":
        return Write.SET_ATTRIBUTE, [first.arg]
    if first.op in _LOADS and second.op == "STORE_SUBSCR":
        return Write.SET_ITEM, []
    if _counts(first, second) and (load.op, third) in [
        ("LOAD_GLOBAL", ("STORE_GLOBAL", load.arg)),
        ("LOAD_DEREF", ("STORE_DEREF", load.arg)),
    ]:
        return Write.COUNT, []
    if first == ("COPY", 1) and second.op == "LOAD_ATTR" and _counts(*steps[2:4]):
        return Write.COUNT_ATTRIBUTE, [second.arg]
    if first.op in _LOADS and second == third == ("COPY", 2) and _counts(*steps[4:6]):
        return Write.COUNT_ITEM, []
    return None, []


def _counts(operand: _Step, operation: _Step) -> bool:
    is_number = operand.op == "LOAD_CONST" and type(operand.arg) in (int, float)
    return is_number and operation in (("BINARY_OP", "+="), ("BINARY_OP", "-="))


def _imports(steps: list[_Step]) -> Iterator[Import]:
    for i, (op, module) in enumerate(steps):
        if op != "IMPORT_NAME":
            continue
        level, members = steps[i - 2].arg, steps[i - 1].arg
        if members == ("*",):
            yield Import("*", module, level, "*", is_aliased=False, is_local=False)
            continue
        stores = (step for step in steps[i:] if step.op in _STORES)
        is_aliased = members is None and steps[i + 1].op == "IMPORT_FROM"
        for member, store in zip(members or [None], stores, strict=False):
            is_local = store.op in ("STORE_FAST", "STORE_DEREF")
            yield Import(store.arg, module, level, member, is_aliased, is_local)
