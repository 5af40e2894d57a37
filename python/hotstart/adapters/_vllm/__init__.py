"""Lets the graphs that vLLM compiles have a key. See docs/reference/vllm.md.

Its passes and its patches of torch lead to most of vLLM, and to the compile in hand. So its code
counts by its build, by the settings for which vLLM itself would compile again, by what has been
changed in its modules since their import, and by the values that its passes lead to.

Nothing is stored here. vLLM's own artifacts have lost their guards, and stay on their host.
"""

import contextvars
import functools
import sys
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._vllm.state import reached_state
from hotstart.adapters.kit.code import STANDARD, cells_of, library_named, library_of, package_of
from hotstart.adapters.kit.foreign import is_foreign, is_foreign_module
from hotstart.adapters.kit.patches import Patches, watch_compiler
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.stand_ins import add_stand_ins
from hotstart.adapters.kit.tables import is_never_written

_BACKENDS = "vllm.compilation.backends"
_CACHING = "vllm.compilation.caching"
# What their closures hold is vLLM's record of the compile in hand.
_DRIVERS = (_BACKENDS, "vllm.compilation.compiler_interface")
_CACHED_FUNCTION: Any = type(functools.cache(len))

_in_hand = contextvars.ContextVar[object]("hotstart.vllm.surroundings", default=None)


def attach(hooks: Hooks) -> None:
    hooks.feature("graph keys", _attach, tested=("0.36.0",))


def _attach(hooks: Hooks) -> None:
    build = library_named("vllm")
    if not build or not hooks.saw_import_of("vllm"):  # It may have been edited or patched unseen.
        return
    watch_compiler(hooks, "vllm", _is_vllms, is_never_written)
    surroundings = _Surroundings()

    def compile_graph(original: Original, backend: Any, *args: Any, **kwargs: Any) -> Any:
        with set_variable(_in_hand, _now(_describe(backend.vllm_config))):
            return original(backend, *args, **kwargs)

    def compile_other(original: Original, *args: Any, **kwargs: Any) -> Any:
        with set_variable(_in_hand, surroundings.__hotstart_key__()):  # Once for all its keys.
            return original(*args, **kwargs)

    def stand_in(value: Any) -> object:
        if type(value) is FunctionType and package_of(value.__globals__) == "vllm":
            module = value.__globals__["__name__"]
            held = None if module in _DRIVERS else cells_of(value)
            defaults = value.__defaults__, value.__kwdefaults__
            return module, value.__code__, defaults, held, build, surroundings
        if issubclass(type(value), type) and str(value.__module__).startswith("vllm."):
            name = value.__module__, value.__qualname__
            foreign = map(_foreign, vars(value).values())
            return name, list(filter(None, foreign)), value.__bases__, build, surroundings
        if type(value).__module__ == "vllm.ir.op":
            # An operator keeps the traceback of its import, which has the program's path.
            return type(value), {n: v for n, v in vars(value).items() if n != "_registration_stack"}
        return value

    hooks.wrap_later(_BACKENDS, "VllmBackend.__call__", compile_graph, ("self", "graph"))
    hooks.wrap_later("torch._inductor.compile_fx", "compile_fx", compile_other, ("model_",))
    hooks.when_imported(_CACHING, lambda own: hooks.expect(own, "compute_env_and_config_hashes"))
    add_stand_ins(hooks, stand_in, variables_of="vllm.envs")


class _Surroundings:
    """What vLLM's code reads, beside its arguments."""

    def __hotstart_key__(self) -> object:
        from vllm import config, envs  # type: ignore[import-not-found]

        if (known := _in_hand.get()) is not None:
            return known
        current = config.get_current_vllm_config_or_none()
        return _now(envs.compile_factors() if current is None else _describe(current))


def _now(settings: object) -> object:
    return settings, _changes(), reached_state(_foreign)


def _describe(config: Any) -> object:
    """vLLM keeps each rank's graphs apart too."""
    from vllm.compilation import caching  # type: ignore[import-not-found]

    variables, settings, *_ = caching.compute_env_and_config_hashes(config)
    parallel = config.parallel_config
    return variables, settings, parallel.rank, parallel.data_parallel_index


class _Patches(Patches):
    def is_foreign_code(self, value: Any, *, is_new: bool) -> bool:
        """Its modules import much of other libraries."""
        return is_new and callable(value) and bool(_foreign(value))


_patches = _Patches()


def _is_vllms(module: str) -> bool:
    return module.partition(".")[0] == "vllm"


def _changes() -> list[object]:
    """By their places. A plugin's code is not read, and so is told apart from the rest."""
    modules = [sys.modules[name] for name in sorted(filter(_is_vllms, list(sys.modules)))]
    found = [*_patches.applied(modules), *_patches.in_functions("vllm")]
    found += ((f"platform.{n}", v) for n, v in vars(_platform()).items())
    return [(place, _foreign(value) or value) for place, value in found]


def _foreign(value: object) -> list[object]:
    return list(_foreign_parts(value, set()))


def _platform() -> object:
    from vllm.platforms import current_platform  # type: ignore[import-not-found]

    return current_platform


def _foreign_parts(value: Any, seen: set[int]) -> Iterator[object]:
    """Looks through wrappers, such as the decorator that vLLM puts on each of its passes."""
    kind = type(value)
    if id(value) in seen:
        return
    seen.add(id(value))
    inner: list[Any] = []
    if kind is FunctionType:
        inner = list(cells_of(value).values())
        library = library_of(value.__globals__)
        if package_of(value.__globals__) != "vllm" and library != STANDARD and is_foreign(value):
            if library is None:
                yield value
                return
            # Its build stands for what it calls, but not for the settings that it was made with.
            inner += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            yield library, value.__code__, [each for each in inner if _is_data(each)]
    elif kind in (classmethod, staticmethod):
        inner = [value.__func__]
    elif kind is property:
        inner = [value.fget]
    elif kind is _CACHED_FUNCTION:
        inner = [value.__wrapped__]
    elif kind is MethodType:
        inner = [value.__func__, value.__self__]
    elif kind in (functools.partial, functools.partialmethod):
        inner = [value.func, *value.args, *value.keywords.values()]
        yield from filter(_is_data, [*enumerate(value.args), *value.keywords.items()])
    else:
        module = str((value if issubclass(kind, type) else kind).__module__)
        package = module.partition(".")[0]
        if package != "vllm" and is_foreign_module(module):
            library = library_named(package)
            # An extension's type may name a module that does not exist, and so seem the user's.
            if library and callable(value):
                named = value if issubclass(kind, type) else kind
                settings = list(filter(_is_data, getattr(value, "__dict__", {}).items()))
                yield library, module, named.__qualname__, settings
            elif library is None and (callable(value) or module in sys.modules):
                yield value
    for each in inner:
        yield from _foreign_parts(each, seen)


def _is_data(value: Any) -> bool:
    if type(value) is dict:
        return _is_data(list(value.items()))
    if type(value) in (list, tuple):
        return all(map(_is_data, value))
    return value is None or type(value) in (bool, bytes, float, int, str)
