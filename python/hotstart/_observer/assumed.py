"""In place of seeing what runs: all of the libraries' code that names lead to."""

import functools
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType, MethodType
from typing import Any

from hotstart._fingerprint.kept import MEMOIZED
from hotstart._fingerprint.scopes import cells_of, nested, package_of
from hotstart._observer import modules, settings
from hotstart._observer.held import Held

Use = tuple[CodeType, modules.Namespace]

_WRAPPERS = (*MEMOIZED, classmethod, staticmethod)


def calls(
    reached: Iterable[object], counts: Callable[[str], bool], is_library: Callable[[str], bool]
) -> dict[int, Use]:
    """By the ids of their code. It starts from those of `reached` whose modules count."""
    found: dict[int, Use] = {}
    pending: list[Any] = [e for e in reached if _is_code(e) and counts(_module_of(e))]
    seen = set(map(id, pending))
    for each in pending:
        if type(each) is FunctionType:
            uses = {id(code): (code, each.__globals__) for code in nested(each.__code__)}
            found |= uses if is_library(_module_of(each)) else {}
            values: list[Any] = [*cells_of(each).values()]
            for code, namespace in uses.values():
                values += *modules.values_named(code, namespace), *modules.values_imported(code)
        else:
            values = [*vars(each).values(), *each.__bases__]
        for value in values:
            inner = value.__wrapped__ if _is_wrapper(value) else value
            inner = inner.__self__ if type(inner) is MethodType else inner
            inner = inner if _is_code(inner) else type(inner)
            if id(inner) not in seen and is_library(_module_of(inner)):
                seen.add(id(inner))
                pending.append(inner)
    return found


def standard_values(reached: Iterable[object], is_read: Callable[[str], bool]) -> list[str]:
    """For a key: what the standard library holds for the code of the modules that it describes."""
    is_standard = modules.is_counted_standard
    code: list[Any] = list(filter(_is_code, reached))
    own = [each for each in code if type(each) is FunctionType and is_read(_module_of(each))]
    if not own:
        return []
    uses: list[Use] = [(inner, each.__globals__) for each in own for inner in nested(each.__code__)]
    chosen = {name: settings.of(name) for name in sorted({"numpy", *settings_asked_for(uses)})}
    if None in chosen.values():
        raise TypeError("the settings of a library cannot be read")
    uses += calls(code, lambda m: is_read(m) or is_standard(m), is_standard).values()
    held = Held(lambda _: False, with_subclasses=False)
    try:
        for use in uses:
            held.note(*use, is_unkeyed=False)
    finally:
        held.end()
    changed = (f"{name} {each}" for name, each in chosen.items() if each != settings.UNTOUCHED)
    return [*held.described(), *changed]


def settings_asked_for(uses: Iterable[Use]) -> set[str]:
    is_library = functools.cache(modules.is_library)
    return {
        reader
        for code, namespace in uses
        for reader in settings.asked_for_by(code, is_own=not is_library(package_of(namespace)))
    }


def _is_wrapper(value: Any) -> bool:
    """Some of our own are there only while a compile is observed."""
    is_ours = type(value) is FunctionType and _module_of(value).startswith("hotstart.")
    return type(value) in _WRAPPERS or (is_ours and hasattr(value, "__wrapped__"))


def _is_code(value: object) -> bool:
    return issubclass(type(value), FunctionType | type)


def _module_of(code: Any) -> str:
    return str(code.__globals__.get("__name__") if type(code) is FunctionType else code.__module__)
