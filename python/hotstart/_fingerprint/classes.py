"""Sorts a class's attributes into what its author wrote, and what others keep there."""

import functools
from typing import NamedTuple

_DECLARATIONS = frozenset({"__dataclass_fields__", "__pydantic_fields__", "__slots__"})
# They have line numbers, caches and addresses in them, or are described apart.
_IGNORED = frozenset(
    {"_abc_impl", "_value2member_map_", "_hashable_values_", "__slotnames__", "__weakref__"}
    | {"__annotate_func__", "__annotations__", "__annotations_cache__", "__classdictcell__"}
    | {"__firstlineno__", "__static_attributes__", *vars(type)} - {"mro"}
)
# What these libraries derive from a class's declarations, partly at its first use.
_DERIVED = ("__attrs_", "__pydantic_", "__signature__")


class Members(NamedTuple):
    declared: dict[str, object]
    special: dict[str, object]
    """Its other `__special__` attributes, which a library may have set."""
    bookkeeping: dict[str, object]


def members_of(cls: type) -> Members:
    members = Members({}, {}, {})
    for name, member in vars(cls).copy().items():
        is_special = name.startswith("__") and name.endswith("__")
        if name in _DECLARATIONS or (is_special and _is_method(member)):
            members.declared[name] = member
        elif name.startswith(_DERIVED):
            members.bookkeeping[name] = member
        elif name not in _IGNORED:
            (members.special if is_special else members.declared)[name] = member
    if "__dataclass_fields__" not in members.declared:  # A dataclass's has its defaults' addresses.
        members.declared["__doc__"] = cls.__doc__
    return members


def _is_method(member: object) -> bool:
    descriptors = (classmethod, property, functools.partialmethod, functools.singledispatchmethod)
    return isinstance(member, descriptors) or (callable(member) and not isinstance(member, type))
