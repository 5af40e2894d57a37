"""The adapter for JAX: its persistent cache's reads and writes go to Hotstart instead.

JAX's own flow stays in charge, so its logging, monitoring events and profile-guided recompiles
work as before. A compile that cannot be cached safely is in neither cache.
"""

import contextlib
import contextvars
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import hotstart
from hotstart.adapters import Hooks, MisfitError, Original
from hotstart.adapters._jax import subjects
from hotstart.adapters._jax.extensions import Extensions
from hotstart.adapters._jax.keys import Keys
from hotstart.adapters._jax.loaded import LoadedExecutables
from hotstart.adapters._jax.ranks import Ranks
from hotstart.adapters._jax.request import Request
from hotstart.adapters.kit.audits import by_form
from hotstart.adapters.kit.leases import Leases
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.spans import add_span, span

_TESTED = ("0.10.2", "0.11.2", "0.12.2")
_MEMBER = "executable"
_REQUEST = [field.name for field in dataclasses.fields(Request)]
_TRACING_EVENTS = ("/jaxpr_trace_duration", "/jaxpr_to_mlir_module_duration")
_READ = ("module_name", "cache_key", "compile_options")
_WRITE = ("cache_key", "compile_time_secs", "module_name", "backend", "executable")


def attach(hooks: Hooks) -> None:
    hooks.feature("executables", _attach, tested=_TESTED)
    hooks.feature("names", subjects.attach, tested=_TESTED)


def _attach(hooks: Hooks) -> None:
    """Attaches to `jax`."""
    adapter = _Adapter(hooks)
    compiler = hooks.module("jax._src.compiler")
    hooks.wrap(compiler, "compile_or_get_cached", adapter.compile)
    for name, method, if_uncached, parameters in (
        ("_is_executable_in_cache", adapter.contains, False, ("backend", "cache_key")),
        ("_cache_read", adapter.read, (None, None), _READ),
        ("_cache_write", adapter.write, None, _WRITE),
    ):
        hooks.wrap(compiler, name, adapter.in_place_of_stock(method, if_uncached), parameters)
    hooks.wrap(hooks.module("jax._src.monitoring"), "record_event_duration_secs", _note_duration)
    hooks.wrap(compiler, "get_compile_options", adapter.make_options)
    stock_cache = hooks.module("jax._src.compilation_cache")
    hooks.wrap(stock_cache, "is_persistent_cache_enabled", adapter.is_enabled)


class _Compile(NamedTuple):
    request: Request
    key_for: Callable[[str], hotstart.Key]
    """Makes each key once, so that a result is stored under the key that was leased for it."""
    is_cacheable: bool


class _Adapter:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        compiler = hooks.module("jax._src.compiler")
        self._parameters = _parameters(hooks.expect(compiler, "compile_or_get_cached"))
        if lacking := [name for name in _REQUEST if name not in self._parameters]:
            raise MisfitError(f"compile_or_get_cached takes no {', '.join(lacking)}")
        # Where JAX does not do so itself, serializing such an executable can crash the process.
        self._stores_callbacks = "host_callbacks" in _parameters(
            hooks.expect(compiler, "_cache_read")
        )
        self._extensions = Extensions(hooks)
        self._keys = Keys(hooks, self._extensions)
        self._ranks = Ranks(hooks)
        self._leases = Leases()
        self._loaded = LoadedExecutables(hooks)
        self._config = hooks.module("jax._src.config")
        self._record_event = hooks.expect(hooks.module("jax._src.monitoring"), "record_event")
        # The compile under way, or None if it is left to JAX's own cache.
        self._compile = contextvars.ContextVar[_Compile | None]("compile", default=None)
        self._making_options = contextvars.ContextVar("making options", default=False)

    def compile(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        self._loaded.release_unused()
        given = dict(zip(self._parameters, args, strict=False)) | kwargs
        request = Request(*(given[name] for name in _REQUEST))
        key_for = functools.cache(lambda jaxs: subjects.named(self._keys.make(request, jaxs)))
        obstacle = self._obstacle(request)
        ours = _Compile(request, key_for, obstacle is None)
        # Whoever asks JAX to check its cache against fresh compiles means its own cache.
        setting = getattr(self._config, "compilation_cache_check_contents", None)
        is_checking = getattr(setting, "value", False)
        with contextlib.ExitStack() as stack:
            stack.enter_context(set_variable(self._compile, None if is_checking else ours))
            stack.enter_context(self._leases.scope())
            if obstacle is not None:
                name = subjects.named(hotstart.Key(f"jax.{request.name}"))
                stack.enter_context(self._hooks.cache.bypass(name, obstacle))
            return original(*args, **kwargs)

    def make_options(self, original: Original, *args: Any, **kwargs: Any) -> Any:
        with set_variable(self._making_options, True):
            return original(*args, **kwargs)

    def is_enabled(self, original: Original) -> Any:
        # If it were true as JAX makes a compile's options, XLA would keep unverified files in JAX's
        # directory, and that path would be a part of the key.
        return not self._making_options.get() and original()

    def in_place_of_stock(self, method: Callable[..., Any], if_uncached: object) -> Original:
        """A wrapper for a function of JAX's cache. `method` gets the compile and the arguments."""

        def wrapper(original: Original, *args: Any, **kwargs: Any) -> Any:
            ours = self._compile.get()
            if ours is None:
                return original(*args, **kwargs)
            return method(ours, *args, **kwargs) if ours.is_cacheable else if_uncached

        return wrapper

    def contains(self, ours: _Compile, backend: Any, cache_key: str) -> bool:
        entry = self._hooks.cache.get(ours.key_for(cache_key))
        if self._ranks.compile_together(ours.request):
            return self._ranks.agree(cache_key, _serialized(entry)) is not None
        return entry is not None

    def read(self, ours: _Compile, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(_READ, args, strict=False)) | kwargs
        cache_key, compile_options = given["cache_key"], given["compile_options"]
        cache = self._hooks.cache
        request, key = ours.request, ours.key_for(cache_key)
        together = self._ranks.compile_together(request)
        # The second look takes the lease, or finds what another process put in the first's place.
        for _ in range(2):
            entry = self._leases.look_up(cache, key, max_wait=0 if together else None)
            serialized = _serialized(entry)
            if together:
                serialized = self._ranks.agree(cache_key, serialized)
            if serialized is None:
                break
            try:
                with span("load", subjects.title_of(key)):
                    executable = request.load(serialized, compile_options)
            except (RuntimeError, ValueError) as error:
                cache.reject(key, f"XLA cannot load it: {error}")
            else:
                if request.backend.platform == "cpu":
                    self._loaded.add(executable, serialized)
                return executable, 0 if entry is None else entry.compile_time
        return None, None

    def write(self, ours: _Compile, *args: Any, **kwargs: Any) -> None:
        given = dict(zip(_WRITE, args, strict=False)) | kwargs
        cache_key, seconds = given["cache_key"], float(given["compile_time_secs"])
        files = hotstart.Files(
            {_MEMBER: given["executable"].serialize()},
            compile_time=seconds,
            compare_with=by_form(lambda _, serialized: ours.request.essence(serialized)),
        )
        self._leases.publish(self._hooks.cache, ours.key_for(cache_key), files)
        self._record_event("/jax/compilation_cache/cache_misses")

    def _obstacle(self, request: Request) -> str | None:
        if not self._config.enable_compilation_cache.value:
            return "jax_enable_compilation_cache is off"
        if request.host_callbacks and not self._stores_callbacks:
            return "this release of JAX cannot store a program with callbacks"
        if obstacle := request.obstacle():
            return obstacle
        if self._extensions.run_python(request):
            return "Python code runs during its compile"
        if self._extensions.may_be_unknown(request):
            return "it calls a target that was registered before hotstart.install()"
        return None


def _note_duration(original: Original, *args: Any, **details: Any) -> Any:
    if len(args) == 2 and str(args[0]).endswith(_TRACING_EVENTS):
        add_span("trace", f"jax {details.get('fun_name', '')}", args[1])
    return original(*args, **details)


def _parameters(function: Original) -> list[str]:
    return list(inspect.signature(function).parameters)


def _serialized(entry: hotstart.Entry | None) -> bytes | None:
    return None if entry is None else bytes(entry[_MEMBER])
