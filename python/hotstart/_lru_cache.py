"""`LRUCache`: compiled objects by the hash and equality of what they were compiled from."""

import functools
from collections.abc import Callable
from typing import Any, Generic, NoReturn, ParamSpec, Protocol, TypeVar, cast, overload

from hotstart._jit_cache import DEFAULT_CAPACITY, checked_capacity, name_of
from hotstart._native import cached_function

Fusion = TypeVar("Fusion")
Executor = TypeVar("Executor")
Result = TypeVar("Result", covariant=True)
P = ParamSpec("P")


class Decorated(Protocol[P, Result]):
    """A function that an `LRUCache` has decorated."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Result: ...
    def cache_compile(self, fusion: Any) -> Result: ...
    def num_fusions(self) -> int: ...
    def stats(self) -> str: ...


class LRUCache(Generic[Fusion, Executor]):
    """Compiles each distinct fusion once, and keeps the `max_fusions` most recently used.

    Args:
        max_fusions: The capacity.
        compile: Turns a fusion into its executor. Without it, decorate that function instead.
    """

    @overload
    def __init__(
        self, max_fusions: int = ..., *, compile: Callable[[Fusion], Executor]
    ) -> None: ...
    @overload
    def __init__(
        self: "LRUCache[Any, Any]", max_fusions: int = ..., *, compile: None = ...
    ) -> None: ...
    def __init__(
        self,
        max_fusions: int = DEFAULT_CAPACITY,
        *,
        compile: Callable[[Fusion], Executor] | None = None,
    ) -> None:
        if callable(max_fusions):
            raise TypeError("LRUCache needs parentheses as a decorator: write @LRUCache()")
        self._capacity = checked_capacity("max_fusions", max_fusions, least=1)
        self._decorates_builders = compile is not None
        self._compile_with(_missing if compile is None else _checked_function("compile=", compile))

    def cache_compile(self, fusion: Fusion) -> Executor:
        """The executor of a fusion equal to this one, compiled now if there is none."""
        return self._cached(fusion)

    def num_fusions(self) -> int:
        """How many executors the cache holds."""
        return self._cached.cache_info().currsize

    def stats(self) -> str:
        """The capacity, the counts, and each executor's hits, as text."""
        return self._cached._stats()

    def __call__(self, function: Callable[P, Any], /) -> Decorated[P, Executor]:
        """Decorates the compile function or, given `compile=`, a function that builds a fusion."""
        _checked_function("What an LRUCache decorates", function)
        if self._decorates_builders:
            fusion_of: Callable[..., Any] = function
        elif self._compile is _missing:
            self._compile_with(cast("Callable[[Fusion], Executor]", function))
            fusion_of = _only_argument
        else:
            raise TypeError(
                f"this LRUCache already compiles with {name_of(self._compile)}(). "
                f"Give {name_of(function)}() an LRUCache of its own"
            )
        wrapper: Any = functools.wraps(function)(
            lambda *args, **kwargs: self._cached(fusion_of(*args, **kwargs))
        )
        wrapper.cache_compile = self.cache_compile
        wrapper.num_fusions = self.num_fusions
        wrapper.stats = self.stats
        return cast("Decorated[P, Executor]", wrapper)

    def __hotstart_key__(self) -> object:
        """In the fingerprint of a function that uses it, it counts as a `jit_cache` does."""
        return self._cached

    def _compile_with(self, compile: Callable[[Fusion], Executor]) -> None:
        self._compile = compile
        self._cached = cached_function(
            compile,
            name=name_of(compile),
            positional=("fusion",),
            rest="args",
            ignored=(),
            capacity=self._capacity,
            typed=False,
            persistent=False,
        )
        vars(self._cached)["__wrapped__"] = compile


def _only_argument(*args: object, **kwargs: object) -> object:
    given = (*args, *kwargs.values())
    if len(given) != 1:
        raise TypeError(
            f"an LRUCache's compile function takes one argument, the fusion, not {len(given)}. "
            "To cache by several arguments, use jit_cache"
        )
    return given[0]


def _missing(fusion: object) -> NoReturn:
    raise TypeError("this LRUCache has no compile function: pass compile=, or decorate one with it")


def _checked_function(what: str, function: Callable[..., Executor]) -> Callable[..., Executor]:
    if not callable(function):
        raise TypeError(
            f"{what} must be a function, not {function!r}. To compile a fusion, call cache_compile"
        )
    return function
