"""Tells when a trace uses the order of a set or a dict, which may differ between processes.

Dynamo keeps their members in the attribute `items` of its variables. It reads that in many places,
and guards the order in few. So the attribute is watched, and a reader that is not named here is
taken to use the order.
"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from hotstart.adapters import Hooks
from hotstart.adapters._torch.frames.values import has_fixed_hash

_VARIABLES = "torch._dynamo.variables"
SETS, DICTS = f"{_VARIABLES}.sets", f"{_VARIABLES}.dicts"

# Of the readers in those two modules, these ask for one member or for none.
_ASKING_A_DICT = frozenset(
    {"__contains__", "__init__", "debug_repr", "dict_get", "dict_pop", "dict_setdefault"}
    | {"getitem_const", "getitem_const_raise_exception_if_absent", "install_dict_contains_guard"}
    | {"maybe_getitem_const", "mp_ass_subscript_impl", "mp_length_impl", "mp_subscript_impl"}
    | {"sq_contains_impl"}
)
_ASKING_A_SET = frozenset(
    {"__contains__", "_richcompare_items", "add", "clear", "debug_repr", "has_new_items"}
    | {"is_python_constant", "isdisjoint", "sq_length_impl", "tp_hash_impl", "tp_richcompare_impl"}
    | {"generic_is_true", "generic_jump.<locals>.inner"}
)
# These give another set, which is watched in its turn.
_DERIVING = frozenset(
    {"_as_set_variable", "_fast_set_method", "copy", "discard", "remove", "set_copy"}
    | {"difference", "intersection", "symmetric_difference", "union", "tp_init_impl", "update"}
    | {"difference_update", "intersection_update", "symmetric_difference_update"}
    | {f"nb_{how}{name}_impl" for how in ("", "inplace_") for name in ("or", "subtract")}
    | {"FrozenSetBuiltinVariable.call_function"}
)
# These hand a set's members on, so it is their callers that count.
_HANDING_ON = frozenset(
    {"<genexpr>", "__getattr__", "_iter_operand_keys", "_operand_keys", "as_python_constant"}
    | {"guarded_method", "realize_and_forward", "set_items", "unpack_iterable"}
    | {"unpack_var_sequence"}
)


def watch(hooks: Hooks, module: str, name: str, on_read: Callable[[Any, FrameType], None]) -> None:
    """`on_read` gets each variable of that class, and the frame that reads its members."""

    def get(variable: Any) -> Any:
        if "items" not in vars(variable):
            raise AttributeError("items")
        on_read(variable, sys._getframe(1))
        return vars(variable)["items"]

    def put(variable: Any, members: Any) -> None:
        vars(variable)["items"] = members

    def attach(imported: Any) -> None:
        cls: Any = hooks.expect(imported, name)
        cls.items = property(get, put)
        hooks.on_detach(functools.partial(delattr, cls, "items"))

    hooks.when_imported(module, attach)


def uses_keys(variable: Any, reader: FrameType) -> bool:
    """Whether it goes through a dict. A glance at an object has the order of its `__dict__`."""
    is_dict = isinstance(vars(variable)["items"], dict)
    return is_dict and _name_of(reader, DICTS) not in _ASKING_A_DICT


@dataclass
class Sets:
    """Those of one trace."""

    has_mixed: bool = False
    """A member without a fixed hash may have displaced others, which then went into a new set."""

    def is_by_chance(self, variable: Any, reader: FrameType) -> bool | None:
        """Whether the order that `reader` gets is. None if that order does not count."""
        while reader.f_code.co_name in _HANDING_ON and reader.f_back is not None:
            reader = reader.f_back
        name, members = _name_of(reader, SETS), vars(variable)["items"]
        if len(members) <= 1 or name in _ASKING_A_SET or _is_ordered(variable):
            return None
        values = [_constant(each.vt) for each in members]
        is_sorted = name == "BuiltinVariable.call_sorted" and "key" not in reader.f_locals["kwargs"]
        if is_sorted and all(type(each) is str for each in values):
            return None
        fixed = sum(map(has_fixed_hash, values))
        if name in _DERIVING and not _is_ordered(reader.f_locals.get("self")):
            self.has_mixed |= 1 < fixed < len(members)
            return None if fixed < len(members) else False
        return self.has_mixed or fixed < len(members)


def _name_of(reader: FrameType, home: str) -> str:
    is_at_home = reader.f_globals.get("__name__") == home
    return reader.f_code.co_name if is_at_home else reader.f_code.co_qualname


def _is_ordered(variable: object) -> bool:
    """An OrderedSet keeps the order that it is given."""
    return type(variable).__name__ == "OrderedSetVariable"


def _constant(member: Any) -> object:
    """Its value if that is plain to see. This adds no guard, and runs none of the program."""
    if not member.is_realized():
        return member.peek_value()
    member, variables = member.unwrap(), sys.modules[_VARIABLES]
    if type(member) is variables.TupleVariable:
        return tuple(map(_constant, member.items))
    return member.value if isinstance(member, variables.ConstantVariable) else member
