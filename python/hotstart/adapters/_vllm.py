"""Lets the graphs that vLLM compiles have a key. See docs/reference/vllm.md.

Its passes and its patches of torch lead to most of vLLM, and to the compile in hand. So its code
counts by its build, and by the settings for which vLLM itself would compile again.

Nothing is stored here. vLLM's own artifacts have lost their guards, and stay on their host.
"""

import contextvars
import sys
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit.code import cells_of, library_named, library_of, package_of
from hotstart.adapters.kit.foreign import is_foreign
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.stand_ins import add_stand_ins

_BACKENDS = "vllm.compilation.backends"
_CACHING = "vllm.compilation.caching"
# What their closures hold is vLLM's record of the compile in hand.
_DRIVERS = (_BACKENDS, "vllm.compilation.compiler_interface")
_BELOW_DYNAMO = ("vllm.compilation.passes.", "vllm.ir.", "vllm.kernels.")

_compiling_for = contextvars.ContextVar[object]("hotstart.vllm.config", default=None)


def attach(hooks: Hooks) -> None:
    hooks.feature("graph keys", _attach, tested=("0.36.0",))


def _attach(hooks: Hooks) -> None:
    build = library_named("vllm")
    if not build:  # It is the user's own code, and may have been edited.
        return
    surroundings = _Surroundings()

    def compile_graph(original: Original, backend: Any, *args: Any, **kwargs: Any) -> Any:
        with set_variable(_compiling_for, _describe(backend.vllm_config)):
            return original(backend, *args, **kwargs)

    def stand_in(value: Any) -> object:
        if type(value) is FunctionType and package_of(value.__globals__) == "vllm":
            module = value.__globals__["__name__"]
            held = None if module in _DRIVERS else cells_of(value)
            defaults = value.__defaults__, value.__kwdefaults__
            return module, value.__code__, defaults, held, build, surroundings
        if issubclass(type(value), type) and str(value.__module__).startswith("vllm."):
            name = value.__module__, value.__qualname__
            return name, list(_patches_in(vars(value))), value.__bases__, build, surroundings
        if type(value).__module__ == "vllm.ir.op":
            # An operator keeps the traceback of its import, which has the program's path.
            return type(value), {n: v for n, v in vars(value).items() if n != "_registration_stack"}
        return value

    hooks.wrap_later(_BACKENDS, "VllmBackend.__call__", compile_graph, ("self", "graph"))
    hooks.when_imported(_CACHING, lambda own: hooks.expect(own, "compute_env_and_config_hashes"))
    add_stand_ins(hooks, stand_in, variables_of="vllm.envs")


class _Surroundings:
    """What vLLM's code reads, beside its arguments."""

    def __hotstart_key__(self) -> object:
        from vllm import config, envs  # type: ignore[import-not-found]

        settings = _compiling_for.get()
        if settings is None:
            current = config.get_current_vllm_config_or_none()
            settings = envs.compile_factors() if current is None else _describe(current)
        modules = sorted(name for name in list(sys.modules) if f"{name}.".startswith(_BELOW_DYNAMO))
        return settings, [each for name in modules for each in _patches_in(vars(sys.modules[name]))]


def _describe(config: Any) -> object:
    """vLLM keeps each rank's graphs apart too."""
    from vllm.compilation import caching  # type: ignore[import-not-found]

    variables, settings, *_ = caching.compute_env_and_config_hashes(config)
    parallel = config.parallel_config
    return variables, settings, parallel.rank, parallel.data_parallel_index


def _patches_in(namespace: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """The functions there that are not vLLM's. Another library's count by its build."""
    for name, member in list(namespace.items()):
        function = member.__func__ if type(member) in (classmethod, staticmethod) else member
        if type(function) is not FunctionType or package_of(function.__globals__) == "vllm":
            continue
        if is_foreign(function):
            library = library_of(function.__globals__)
            yield name, (library, function.__code__) if library else function
