from collections.abc import Callable
from typing import Concatenate, Generic, ParamSpec, TypeVar, final, overload

from hotstart._cache_info import CacheInfo

_P = ParamSpec("_P")
_Q = ParamSpec("_Q")
_R_co = TypeVar("_R_co", covariant=True)
_S = TypeVar("_S")

__version__: str

class Error(Exception): ...
class UsageError(Error, ValueError): ...
class CycleError(UsageError): ...
class MissError(Error): ...

@final
class CachedFunction(Generic[_P, _R_co]):
    __name__: str
    __qualname__: str
    @property
    def __wrapped__(self) -> Callable[_P, _R_co]: ...
    def __call__(self, /, *args: _P.args, **kwargs: _P.kwargs) -> _R_co: ...
    # A type checker cannot tell `__get__` whether this is a class method or a static method, so
    # parameters are checked only where the first one takes the instance.
    @overload
    def __get__(
        self, instance: None, owner: type | None = None, /
    ) -> CachedFunction[..., _R_co]: ...
    @overload
    def __get__(
        self: CachedFunction[Concatenate[_S, _Q], _R_co], instance: _S, owner: type | None = None, /
    ) -> CachedFunction[_Q, _R_co]: ...
    @overload
    def __get__(
        self, instance: object, owner: type | None = None, /
    ) -> CachedFunction[..., _R_co]: ...
    def cache_info(self) -> CacheInfo: ...
    def cache_clear(self) -> None: ...
    def _stats(self) -> str: ...

def cached_function(
    function: Callable[_P, _R_co],
    *,
    name: str,
    positional: tuple[str, ...],
    rest: str,
    ignored: tuple[str, ...],
    capacity: int,
    typed: bool,
    persistent: bool,
) -> CachedFunction[_P, _R_co]: ...
def keep_alive(holder: object, held: object, /) -> None: ...
