"""The state of what a library's decorator has made of a function."""

import functools
import types
from collections.abc import Iterable, Set
from typing import Any, NamedTuple

_WRAPPING = frozenset({*functools.WRAPPER_ASSIGNMENTS, "__wrapped__", "cache_parameters"})
_MEMOS = frozenset({"functools._lru_cache_wrapper", "hotstart.CachedFunction"})
_TRITONS_OPTIONS = (
    *("configs", "configs_top_k", "early_config_prune", "keys", "perf_model", "values"),
    *("reset_to_zero", "restore_value", "_repr", "debug", "noinline"),
    *("do_not_specialize", "do_not_specialize_on_alignment"),
)


class IfPossible(NamedTuple):
    """A value that counts as far as it can be described."""

    value: object


class IfRead(NamedTuple):
    """Attributes that count only where some code reads one of that name."""

    attributes: dict[str, object]


class Unfollowed(NamedTuple):
    """A module that stands for an attribute which some code takes from it."""

    module: types.ModuleType


def wrapped_by(value: object, lineage: Set[str]) -> object:
    """The function that the decorator was applied to. None if `value` is no such thing."""
    name = "fn" if "triton.KernelInterface" in lineage else "__wrapped__"
    try:
        return None if "functools.partial" in lineage else object.__getattribute__(value, name)
    except AttributeError:
        return None


def state_of_wrapper(wrapper: Any, lineage: Set[str]) -> object:
    """All but its function. Of a compiler's that is only its options, and not what it compiled."""
    if lineage & _MEMOS:
        return added_attributes(wrapper, type(wrapper).__mro__)
    options: object
    if "jaxlib.PjitFunction" in lineage and hasattr(wrapper, "_jit_info"):
        # By their text, since a sharding holds devices. The rest says where the function stands.
        given = wrapper._jit_info._asdict()
        options = [repr(value) for name, value in given.items() if not name.startswith("fun_")]
    elif "numba" in lineage:
        options = _numbas_options(wrapper)
    elif "triton" in lineage:
        options = [vars(wrapper).get(name) for name in _TRITONS_OPTIONS]
    else:
        options = IfPossible(_own_state(wrapper))
    return options, attributes_set_on(wrapper)


def attributes_set_on(value: object) -> object:
    """What the user has set on a library's object."""
    return by_likely_author(added_attributes(value, type(value).__mro__))


def by_likely_author(attributes: dict[str, object]) -> object:
    """A private attribute or a method of a library's object is most often the library's own."""
    doubtful = {n: each for n, each in attributes.items() if n.startswith("_") or callable(each)}
    return {n: each for n, each in attributes.items() if n not in doubtful}, IfRead(doubtful)


def added_attributes(value: object, classes: Iterable[type]) -> dict[str, object]:
    """Those that are not the business of these classes, whose code never names them."""
    attributes = dict(getattr(value, "__dict__", ()))
    theirs = _WRAPPING.union(*map(_names_in, classes))
    return {name: each for name, each in attributes.items() if name not in theirs}


@functools.lru_cache(maxsize=256)
def _names_in(cls: type) -> frozenset[str]:
    members = vars(cls).copy()
    codes = [each.__code__ for each in members.values() if type(each) is types.FunctionType]
    return frozenset(members).union(*(code.co_names for code in codes))


def _own_state(wrapper: object) -> object:
    try:
        state = wrapper.__getstate__()
    except Exception:
        state = getattr(wrapper, "__dict__", None)
    if type(state) is not dict:
        return state
    return {name: each for name, each in state.copy().items() if name not in _WRAPPING}


def _numbas_options(wrapper: Any) -> object:
    """Types count by their text, since they are numbered in the order of their first use."""
    kernel = getattr(wrapper, "_dispatcher", wrapper)
    compiler = getattr(kernel, "_compiler", None)
    is_closed = getattr(wrapper, "_frozen", False) or not getattr(kernel, "_can_compile", True)
    signatures = is_closed and [each.signature for each in kernel.overloads.values()]
    # As it compiles, Numba adds a variable's other names, such as `x.1`.
    variables = {n: kind for n, kind in getattr(kernel, "locals", {}).items() if "." not in n}
    declared = [getattr(wrapper, name, None) for name in ("_sig", "identity", "signature")]
    return (
        [getattr(each, "targetoptions", None) for each in (kernel, compiler)],
        getattr(compiler, "pipeline_class", None),
        repr([signatures, variables, declared]),
    )
