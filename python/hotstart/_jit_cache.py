"""The `jit_cache` decorator's options. Its keys, results and waiting are native."""

# This module is part of `import hotstart`, so it imports nothing that a bare interpreter lacks.

import sys

from hotstart._native import cached_function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, ParamSpec, TypeVar, overload

    from hotstart import Cache
    from hotstart._native import CachedFunction
    from hotstart._persistent.stored_result import Serializer

    P = ParamSpec("P")
    R = TypeVar("R")

DEFAULT_CAPACITY = 16384

# Flags of a code object, as `inspect` names them.
_CO_VARARGS = 0x4
_CO_VARKEYWORDS = 0x8
_SINGLE_USE = {0x20: "a generator function", 0x80: "an async function", 0x200: "an async generator"}

# Since 3.14, reading `__annotations__` evaluates them.
_ANNOTATIONS = "__annotate__" if sys.version_info >= (3, 14) else "__annotations__"
_METADATA = ("__module__", "__name__", "__qualname__", "__doc__", "__type_params__", _ANNOTATIONS)

if TYPE_CHECKING:

    @overload
    def jit_cache(
        function: Callable[P, R],
        /,
        *,
        maxsize: int | None = ...,
        ignore: str | Iterable[str] = ...,
        persist: bool | Cache = ...,
        serializer: Serializer | None = ...,
    ) -> CachedFunction[P, R]: ...

    @overload
    def jit_cache(
        *,
        maxsize: int | None = ...,
        ignore: str | Iterable[str] = ...,
        persist: bool | Cache = ...,
        serializer: Serializer | None = ...,
    ) -> Callable[[Callable[P, R]], CachedFunction[P, R]]: ...


def jit_cache(
    function: "Any" = ...,
    /,
    *,
    maxsize: "int | None" = DEFAULT_CAPACITY,
    ignore: "str | Iterable[str]" = (),
    persist: "bool | Cache" = False,
    serializer: "Serializer | None" = None,
) -> "Any":
    """Runs the decorated function once for each set of arguments, and keeps its results.

    Args:
        maxsize: How many results stay in memory. None is unbounded.
        ignore: Parameters that are no part of the key, as `compile_args` never is.
        persist: Also stores results in the default cache (True) or in the given `Cache`.
        serializer: Turns a result into bytes and back, with `dumps` and `loads` as `pickle` has.
    """
    capacity = sys.maxsize if maxsize is None else checked_capacity("maxsize", maxsize, least=0)
    ignored = _checked_names(ignore)
    if serializer is not None and persist is False:
        raise TypeError("serializer= is for results that are stored: add persist=True")

    def decorate(function: "Any") -> "Any":
        if isinstance(function, (classmethod, staticmethod)):
            return type(function)(decorate(function.__func__))
        if not callable(function):
            raise TypeError(
                f"jit_cache decorates a function, not {function!r}. "
                "Give options by keyword, as in jit_cache(maxsize=128)"
            )
        name = name_of(function)
        positional, rest = _parameters(function, ignored)
        compile = function
        if persist is not False:
            from hotstart._persistent import PersistentFunction

            compile = PersistentFunction(function, name, ignored, persist, serializer)
        cached = cached_function(
            compile,
            name=name,
            positional=positional,
            rest=rest,
            ignored=ignored,
            capacity=capacity,
            typed=True,
            persistent=persist is not False,
        )
        _copy_metadata(function, cached)
        if persist is not False:
            compile.watch(cached)
        return cached

    return decorate if function is ... else decorate(function)


def checked_capacity(option: str, value: "Any", *, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{option} must be an integer, such as {DEFAULT_CAPACITY}, not {value!r}")
    if value < least:
        raise ValueError(f"{option} must be at least {least}, not {value!r}")
    return min(int(value), sys.maxsize)


def name_of(function: object) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def _checked_names(ignore: "Any") -> "tuple[str, ...]":
    names = tuple(ignore) if hasattr(ignore, "__iter__") and type(ignore) is not str else (ignore,)
    for name in names:
        if type(name) is not str:
            raise TypeError(f"ignore= takes the names of parameters, not {name!r}")
    return tuple(dict.fromkeys(("compile_args", *names)))


def _parameters(function: "Any", ignored: "tuple[str, ...]") -> "tuple[tuple[str, ...], str]":
    """The names of the positional parameters and of `*args`, once `ignored` is checked.

    They are the function's own. A wrapper may shift the arguments that it passes on, so the
    positions in what it wraps could ignore the wrong one.
    """
    if type(function) is type(_parameters):
        code = function.__code__
        for flag, kind in _SINGLE_USE.items():
            if code.co_flags & flag:
                raise TypeError(
                    f"{name_of(function)}() is {kind}: what it returns can be used only once, and "
                    "so cannot be cached. Cache a plain function that returns the finished result"
                )
        count = code.co_argcount + code.co_kwonlyargcount
        named = code.co_varnames[:count]
        positional = named[: code.co_argcount]
        rest = code.co_varnames[count] if code.co_flags & _CO_VARARGS else None
        more = code.co_varnames[count + bool(rest)] if code.co_flags & _CO_VARKEYWORDS else None
    else:
        from hotstart._signature import parameter_names

        named, positional, rest, more = parameter_names(function)

    for name in ignored[1:]:
        if name not in named and (more is None or name in (rest, more)):
            raise TypeError(
                f"ignore= names {name!r}, which is not a named parameter of {name_of(function)}(). "
                f"It has: {', '.join(named) or 'none'}"
            )
    return positional, rest or "args"


def _copy_metadata(function: object, cached: "Any") -> None:
    """What `functools.update_wrapper` does, less the import, and less what would hide a method."""
    if not isinstance(function, type):
        for name, value in getattr(function, "__dict__", {}).items():
            if not hasattr(type(cached), name):
                setattr(cached, name, value)
    cached.__name__ = cached.__qualname__ = name_of(function)
    for name in _METADATA:
        if hasattr(function, name):
            setattr(cached, name, getattr(function, name))
    cached.__wrapped__ = function
