"""The adapter for Numba's jit, vectorize, guvectorize and cfunc.

Each of them asks a cache object for an overload, compiles if it gets none, and hands the object
the result, all under Numba's global lock. For the length of that call the adapter puts an object
of its own there. So it is not on the path of later calls.
"""

import contextlib
import os
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

from hotstart.adapters import Hooks, Original, _llvm_options
from hotstart.adapters._numba.callees import DueOverloads, Note, notes_of
from hotstart.adapters._numba.inspection import add_timer
from hotstart.adapters._numba.known import hold
from hotstart.adapters._numba.linking import lower_recursive_call
from hotstart.adapters._numba.lookup import FunctionLookup, Lookup, WrapperLookup
from hotstart.adapters._numba.store import Store
from hotstart.adapters.kit.process import is_set
from hotstart.adapters.kit.scoped import set_attribute

# What the adapter uses of Numba, apart from what it wraps.
_REQUIRED = {
    "numba.cloudpickle.cloudpickle": (
        "_DYNAMIC_CLASS_TRACKER_BY_CLASS",
        "_DYNAMIC_CLASS_TRACKER_BY_ID",
    ),
    "numba.core.codegen": ("RuntimeLinker",),
    "numba.core.compiler_lock": ("global_compiler_lock",),
    "numba.core.compiler_machinery": ("_pass_registry",),
    "numba.core.dispatcher": ("_MemoMixin", "LiftedCode"),
    "numba.core.environment": ("Environment", "lookup_environment"),
    "numba.core.event": ("_registered",),
    "numba.core.imputils": ("Registry", "builtin_registry"),
    "numba.core.pythonapi": ("_boxers", "_unboxers", "_reflectors"),
    "numba.core.serialize": ("NumbaPickler",),
    "numba.core.typing.templates": ("Registry", "builtin_registry"),
    "numba.np.ufunc.parallel": ("_launch_threads",),
}
_REBUILD = (
    *("cls", "target_context", "libdata", "fndesc", "env", "signature", "objectmode", "lifted"),
    *("typeann", "reload_init", "referenced_envs"),
)


def attach(hooks: Hooks) -> None:
    hooks.feature("functions", _attach, tested=("0.68.1",))


def _attach(hooks: Hooks) -> None:
    for module, names in _REQUIRED.items():
        for name in names:
            hooks.expect(hooks.module(module), name)
    numba = hooks.module("numba")
    core, ufunc = numba.core, numba.np.ufunc
    hooks.expect(core.compiler.CompileResult, "_rebuild", _REBUILD)

    adapter = _Adapter(hooks, numba)
    hooks.wrap(core.dispatcher.Dispatcher, "compile", adapter.compile_jit, ("self", "sig"))
    hooks.wrap(
        ufunc.ufuncbuilder.UFuncDispatcher,
        "_compile_core",
        adapter.compile_kernel,
        ("self", "sig", "flags", "locals"),
    )
    hooks.wrap(
        ufunc.wrappers._GufuncWrapper,
        "_compile_wrapper",
        adapter.compile_wrapper,
        ("self", "wrapper_name"),
    )
    hooks.wrap_later("numba.core.ccallback", "CFunc.compile", adapter.compile_cfunc, ("self",))
    for kind in (ufunc.dufunc.DUFunc, ufunc.gufunc.GUFunc):
        hooks.wrap(kind, "_compile_for_argtys", adapter.add_loop, ("self", "argtys"))
    hooks.wrap(
        core.lowering.Lower,
        "_lower_call_RecursiveCall",
        lower_recursive_call,
        ("self", "fnty", "expr", "signature"),
    )
    hooks.wrap(
        core.dispatcher._DispatcherBase,
        "_callback_add_timer",
        add_timer,
        ("self", "duration", "cres", "lock_name"),
    )
    hooks.wrap(numba.cloudpickle, "loads", adapter.store.places.unpickle)
    rules = core.typeconv.rules.default_casting_rules
    hooks.wrap(rules._tg, "_callback", adapter.store.settings.note_cast)
    _llvm_options.attach(hooks)
    hooks.wrap(core.caching.Cache, "__init__", adapter.open_stock_cache, ("self", "py_func"))
    hooks.replace(core.bytecode.FunctionIdentity, "_unique_ids", _UniqueIds())
    hooks.wrap(core.bytecode.FunctionIdentity, "from_function", adapter.read, ("cls", "pyfunc"))
    hooks.wrap(
        core.generators.GeneratorDescriptor,
        "from_generator_fndesc",
        _describe_generator,
        ("cls", "func_ir", "fndesc"),
    )


class _UniqueIds:
    """The numbers that tell Numba's symbols apart.

    Numba counts from one in each process. Two closures of one function, compiled by two processes,
    would then get one symbol, and a third process that loads both would call the wrong one.
    """

    def __next__(self) -> int:
        return int.from_bytes(os.urandom(8)) >> 1


def _describe_generator(
    original: Original, cls: type, func_ir: Any, fndesc: Any, *others: Any
) -> Any:
    """Numba tells these symbols apart by an address alone, which forked processes may share."""
    descriptor = original(cls, func_ir, fndesc, *others)
    descriptor.mangled_name += f".{fndesc.uid}"
    return descriptor


class _Adapter:
    def __init__(self, hooks: Hooks, numba: Any) -> None:
        self._numba = numba
        self.store = Store(hooks, numba, DueOverloads(numba, self._load_due))
        self._due: dict[Any, Note] = {}
        numba.core.dispatcher.Dispatcher.overloads = self.store.due
        hooks.on_detach(lambda: delattr(numba.core.dispatcher.Dispatcher, "overloads"))
        hooks.on_detach(self.store.due.forget)

    def compile_jit(self, original: Original, dispatcher: Any, sig: Any) -> Any:
        is_asked = self._is_asked(dispatcher._cache)
        # What Numba makes for an overload is covered by that overload's callers.
        is_overload = dispatcher.targetoptions.get("no_cpython_wrapper") and not is_asked
        is_for_cpu = dispatcher.targetdescr is self._numba.core.registry.cpu_target
        if is_overload or not is_for_cpu:
            return original(dispatcher, sig)
        with self._numba.core.compiler_lock.global_compiler_lock:
            due = self._due.pop(dispatcher, None)
            with self._lend(dispatcher, "_cache", self._lookup(dispatcher, is_asked, due=due)):
                entry_point = original(dispatcher, sig)
            if self.store.compiling and due is None:
                args = tuple(self._numba.core.sigutils.normalize_signature(sig)[0])
                if note := notes_of(dispatcher).get(args):
                    calls = self.store.compiling[-1].calls
                    calls.include(note.calls)
                    calls.overloads[weakref.ref(dispatcher), args] = None
            return entry_point

    def add_loop(self, original: Original, ufunc: Any, argtys: Any, *rest: Any, **more: Any) -> Any:
        with self._numba.core.compiler_lock.global_compiler_lock:
            result = original(ufunc, argtys, *rest, **more)
            flags = self._numba.core.targetconfig.ConfigStack.top_or_none()
            if self.store.compiling and flags is not None:
                self.store.compiling[-1].calls.loops.append((hold(ufunc), argtys, flags))
            return result

    def compile_cfunc(self, original: Original, cfunc: Any) -> Any:
        lookup = self._lookup(cfunc._compiler, self._is_asked(cfunc._cache))
        with self._lend(cfunc, "_cache", lookup):
            return original(cfunc)

    def compile_kernel(
        self, original: Original, kernel: Any, sig: Any, flags: Any, locals: Any
    ) -> Any:
        # The loop that Numba builds around a kernel needs the whole compiler, even after a hit.
        kernel.targetdescr.target_context.refresh()
        lookup = self._lookup(kernel, self._is_asked(kernel.cache), flags=flags, locals=locals)
        with self._lend(kernel, "cache", lookup):
            return original(kernel, sig, flags, locals)

    def compile_wrapper(self, original: Original, wrapper: Any, wrapper_name: str) -> Any:
        with self._lend(wrapper, "cache", WrapperLookup(self.store, wrapper)):
            return original(wrapper, wrapper_name)

    def read(self, original: Original, cls: type, pyfunc: Any) -> Any:
        identity = original(cls, pyfunc)
        for watcher in [each for compile in self.store.compiling for each in compile.watchers]:
            watcher(identity.func)
        return identity

    def open_stock_cache(self, original: Original, cache: Any, py_func: Any) -> None:
        """Numba refuses cache=True without a source file and a directory. We need neither."""
        try:
            original(cache, py_func)
        except RuntimeError as error:
            if "no locator available" not in str(error):
                raise
            cache._enabled, cache._cache_path = False, None
            cache._cache_file = self._numba.core.caching.NullCache()

    def _load_due(self, dispatcher: Any, args: Any, note: Note) -> None:
        """If its entry is gone, it is compiled as its caller would have compiled it."""
        core = self._numba.core
        sig = args if note.return_type is None else note.return_type(*args)
        self._due[dispatcher] = note
        try:
            with core.targetconfig.ConfigStack().enter(note.flags), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The caller's hit has given them.
                with contextlib.suppress(Exception):  # Whoever needs it meets the same error.
                    dispatcher.compile(sig)
        finally:
            self._due.pop(dispatcher, None)

    def _is_asked(self, cache: Any) -> bool:
        """Whether the function that has this cache was declared with cache=True."""
        if isinstance(cache, FunctionLookup):  # The function is compiling, and calls itself.
            return cache.is_asked
        is_stock = isinstance(cache, self._numba.core.caching.Cache)
        return is_stock and (cache._enabled or cache._cache_path is None)

    def _lookup(self, unit: Any, is_asked: bool, **options: Any) -> Lookup:
        is_cached = is_asked or is_set("numba_cache_all")
        return FunctionLookup(self.store, unit, is_asked=is_asked, is_cached=is_cached, **options)

    @contextlib.contextmanager
    def _lend(self, owner: Any, attribute: str, lookup: Lookup) -> Iterator[None]:
        with (
            self._numba.core.compiler_lock.global_compiler_lock,
            self.store.scope(),
            lookup.cleanup,
        ):
            lookup.cache_path = getattr(owner, attribute).cache_path
            with set_attribute(owner, attribute, lookup):
                yield
