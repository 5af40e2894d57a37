"""PyTorch/XLA, whose only cache is a directory. See docs/reference/xla.md.

It reads the directory's path once, at its first graph, but looks for a file at each new graph. So
each process gets a path when torch_xla is imported, and the files there follow the flags, which
programs go on setting afterwards.
"""

import atexit
import contextvars
import multiprocessing.util
import os
import posix
import threading
from collections.abc import Callable
from typing import Any

import hotstart
from hotstart import runtime
from hotstart.adapters import Hooks
from hotstart.adapters.kit.process import LookupGate, PrivateDirectory, add_to_run, log
from hotstart.adapters.kit.scoped import set_variable
from hotstart.adapters.kit.xla import (
    ANY_DEVICE,
    OUR_XLA_PATH,
    XLA_PATH,
    only_extracts_graphs,
    set_natively,
    withdraw_xla_path,
)

_LABEL = "_HOTSTART_LABEL"
_CANNOT_LOAD = ("2.8.", "2.9.")
# Upstream advises a cache for each rank, and its key does not say which rank compiled a graph.
_RANK_VARIABLES = (
    "RANK",
    "LOCAL_RANK",
    "PJRT_LOCAL_PROCESS_RANK",
    "CLOUD_TPU_TASK_ID",
    "NEURON_PJRT_PROCESS_INDEX",
)
# Nothing tells of a variable that native code sets. Until the next of these calls, which start the
# runtime or run a graph, the gate hides the files.
_USES = ("_xla_get_default_device", "_xla_step_marker", "_xla_sync_multi", "_xla_warm_up_cache")
_is_in_environ = contextvars.ContextVar("hotstart.xla.is_in_environ", default=False)


def attach(hooks: Hooks) -> None:
    hooks.feature("executables", _attach, tested=("2.7.0",))


def _attach(hooks: Hooks) -> None:
    # A process that gets no directory must not write into its parent's, which has other flags.
    withdraw_xla_path()
    torch_xla = hooks.module("torch_xla")
    native = hooks.module("_XLAC")
    has_started = hooks.expect(native, "_xla_computation_cache_is_initialized")
    hooks.expect(native, "_xla_counter_value")
    version = hooks.expect(torch_xla, "__version__")

    if _is_users_choice():
        log.info("hotstart: PyTorch/XLA keeps the cache that %s names", XLA_PATH)
    elif version.startswith(_CANNOT_LOAD):
        log.warning(
            "hotstart: torch_xla %s cannot load the executables that it saves, so every process "
            "will compile its graphs. Version 2.7 can",
            version,
        )
    elif has_started():
        log.warning(
            "hotstart: PyTorch/XLA has already run a graph, and will cache none. "
            "Call hotstart.install() earlier"
        )
    else:
        _Session(hooks, native, version).start()


def _is_users_choice() -> bool:
    return os.environ.get(XLA_PATH, "") not in ("", os.environ.get(OUR_XLA_PATH))


class _Session:
    """The directory of this process, and of each forked child that goes its own way."""

    def __init__(self, hooks: Hooks, native: Any, version: str) -> None:
        self._hooks = hooks
        self._native = native
        self._version = version
        self._lock = threading.RLock()
        self._directory: PrivateDirectory | None = None
        self._scope: hotstart.Key | None = None
        self._set_natively: dict[bytes, bytes | None] = {}
        self._ended = False
        self._following = False

    def start(self) -> None:
        hooks = self._hooks
        hooks.on_detach(self._end)
        LookupGate.divert(self._native.__file__)
        self._follow()
        environ = type(os.environ)
        hooks.wrap(environ, "__setitem__", self._on_change)
        hooks.wrap(environ, "__delitem__", self._on_change)
        for name in ("putenv", "unsetenv"):  # A pickle finds them in `posix`.
            hooks.replace(posix, name, hooks.wrap(os, name, self._on_direct_change))
        for name in _USES:
            function = hooks.expect(self._native, name)
            hooks.replace(self._native, name, LookupGate.noticing_changes(function, self._on_use))
        add_to_run(0, 0)  # The run is found by a variable, which the program may yet remove.
        atexit.register(self._end)
        os.register_at_fork(after_in_child=self._on_fork)

    def _current_scope(self) -> hotstart.Key:
        fields = runtime.fingerprint() | {"set natively": self._set_natively}
        return hotstart.Key(
            "xla.directory",
            label=os.environ.get(_LABEL, ""),
            version=self._version,
            build=hotstart.File(self._native.__file__),
            host=hotstart.host(),
            rank={name: os.environ[name] for name in _RANK_VARIABLES if name in os.environ},
            # A listing's key travels as it is, and flags may hold anything.
            **{name: hotstart.Key("xla.field", value=fields[name]).digest for name in fields},
        )

    def _on_change(
        self, original: Callable[..., None], environ: Any, key: Any, *args: Any, **kwargs: Any
    ) -> None:
        before = environ.get(key)
        with set_variable(_is_in_environ, True):
            original(environ, key, *args, **kwargs)
        if environ.get(key) != before:
            self._follow()

    def _on_direct_change(self, original: Callable[..., None], *arguments: Any) -> None:
        original(*arguments)
        if not _is_in_environ.get():
            self._follow()

    def _on_use(self) -> None:
        with self._hooks.guard():
            self._follow()

    def _follow(self) -> None:
        """Makes the directory hold the files for the environment as it is now."""
        with self._lock:
            if self._ended or self._following:
                return
            self._following = True
            try:
                self._set_natively = set_natively()
                # `mock.patch.dict` takes all variables away, and brings them back one by one.
                own = self._directory and self._directory.path
                is_users = _is_users_choice() and os.environ[XLA_PATH] != own
                if only_extracts_graphs() or (is_users and not self._has_started()):
                    self._end()
                    return
                if (scope := self._current_scope()) != self._scope or LookupGate.has_refused():
                    self._switch_to(scope)
                LookupGate.open(self._directory.path if self._directory else "", ANY_DEVICE)
            except BaseException:
                # Files for other flags must be neither loaded nor published.
                self._end()
                raise
            finally:
                self._following = False

    def _has_started(self) -> bool:
        return bool(self._native._xla_computation_cache_is_initialized())

    def _switch_to(self, scope: hotstart.Key) -> None:
        if self._directory is None:
            if self._has_started():  # A forked child, which cannot use the device any more.
                return
            self._directory = PrivateDirectory()
            os.environ[XLA_PATH] = os.environ[OUR_XLA_PATH] = self._directory.path
            # A child that multiprocessing has forked runs no atexit function.
            multiprocessing.util.Finalize(None, self._end, exitpriority=0)
        # After a change at an unknown time, new files could belong to either scope.
        as_now = self._set_natively
        self._directory.sync_with(
            scope, may_publish=lambda: not LookupGate.has_refused() and set_natively() == as_now
        )
        self._scope = scope

    def _on_fork(self) -> None:
        """Most children only load data, so one gets files when it sets its rank or its flags."""
        self._lock = threading.RLock()
        self._directory = None
        self._following = True
        withdraw_xla_path()
        self._following = False

    def _end(self) -> None:
        with self._lock, self._hooks.guard():
            self._ended = True
            withdraw_xla_path()
            directory, self._directory = self._directory, None
            if directory is not None:
                directory.close()
                self._report()
            LookupGate.open("", ())

    def _report(self) -> None:
        counters = ("PersistentCacheHit", "PersistentCacheDeserializeFailure", "UncachedCompile")
        hits, failures, compiles = (self._native._xla_counter_value(name) or 0 for name in counters)
        add_to_run(hits, compiles)
        if failures:
            log.warning(
                "hotstart: torch_xla %s refused %d of the %d executables that it had saved, and "
                "compiled them again. If every run says so, this version cannot load its own",
                self._version,
                failures,
                failures + hits,
            )
