"""Stands in for Triton's cache manager during one call of a function that uses it.

Triton has no callback for a failed compile, so the lease belongs to that call and ends with it.
"""

import contextlib
import functools
import json
import os
import pickle
import sys
import threading
from collections.abc import Callable
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit.audits import ELF, by_form, same_binary
from hotstart.adapters.kit.compiler import own_compilers
from hotstart.adapters.kit.foreign import is_foreign_module
from hotstart.adapters.kit.given_warnings import Given, recording
from hotstart.adapters.kit.leases import Leases
from hotstart.adapters.kit.observer import observing
from hotstart.adapters.kit.scoped import set_attribute

_WARNINGS = "warnings.pickle"


class Manager:
    """One entry, behind the interface of Triton's `CacheManager`."""

    def __init__(self, cache: hotstart.Cache, leases: Leases, key: hotstart.Key, **options: Any):
        self.key = key
        self.entry = leases.look_up(cache, key, **options)
        self.is_hit = self.entry is not None
        self.is_compiled = False
        self._publish = functools.partial(leases.publish, cache, key)
        self._paths = self._lay_out()
        self._files: dict[str, bytes] = {}

    @staticmethod
    def without_key(tritons: Any) -> Any:
        """What serves a call for which no key could be made."""
        return tritons

    def watch(self, call: contextlib.ExitStack) -> None:
        """Called once it has looked its key up. `call` ends with the function that uses it."""

    def give_warnings(self) -> None:
        """Those that the compile gave, if this was a hit."""
        if self.is_hit and self.entry is not None and _WARNINGS in self.entry:
            for given in pickle.loads(self.entry[_WARNINGS]):
                here = getattr(sys.modules.get(given.module), "__file__", None)
                given._replace(file=here or given.file).give()

    def get_file(self, filename: str) -> str | None:
        return self._paths.get(filename)

    def put(self, data: object, filename: str, binary: bool = True) -> str:
        self._keep(data, filename)
        self._commit()
        return self._paths[filename]

    def _keep(self, data: object, filename: str) -> None:
        # Later stages change an MLIR module in place, so its text is taken now.
        self._files[filename] = data if isinstance(data, bytes) else str(data).encode()

    def _commit(self, conditioned: Callable[[Any], Any] = lambda files: files) -> None:
        self.is_compiled = True
        self.entry = self._publish(conditioned(hotstart.Files(self._files, compare_with=_same)))
        self._paths = self._lay_out()

    def _lay_out(self) -> dict[str, str]:
        if (entry := self.entry) is None:
            return {}
        return {name: str(entry.path(name)) for name in entry if name != _WARNINGS}


class GroupManager(Manager):
    """An entry of several files, none of which exists before the last is ready."""

    @staticmethod
    def without_key(tritons: Any) -> Any:
        """Triton's manager, for its files alone: its key misses what ours could not describe."""
        tritons.get_group = lambda filename: None
        return tritons

    def watch(self, call: contextlib.ExitStack) -> None:
        self._given: list[Given] = [] if self.is_hit else call.enter_context(recording())
        if not self.is_hit:
            self._observed = call.enter_context(contextlib.ExitStack())
            self._observation = self._observed.enter_context(
                observing(self.key, compiler=["triton"], is_foreign=is_foreign_module)
            )

    def get_group(self, filename: str) -> dict[str, str] | None:
        return dict(self._paths) if filename in self._paths else None

    def put(self, data: object, filename: str, binary: bool = True) -> str:
        self._keep(data, filename)
        return filename

    def put_group(self, filename: str, group: dict[str, str]) -> None:
        """Also turns the names in `group` into paths, which Triton goes on to read."""
        if self._given:
            self._keep(pickle.dumps(list(map(_portable, self._given))), _WARNINGS)
        if self.is_hit:  # The entry lacked the group's file.
            self._commit()
        else:
            self._observed.close()
            self._commit(self._observation.files)
        group.update(self._paths)


def _same(name: str, stored: bytes, fresh: bytes) -> bool:
    return (same_binary if fresh.startswith(ELF) else by_form(_essence))(name, stored, fresh)


def _essence(name: str, content: bytes) -> object:
    """What an audit compares. The stages on the way to a binary name files and lines."""
    if name.endswith(".autotune.json"):
        return [config for config, _ in json.loads(content)["configs_timings"]]
    if name.endswith(".json"):
        metadata = json.loads(content)
        libraries = dict(metadata.pop("extern_libs", None) or ())
        return metadata, {each: os.path.basename(path) for each, path in libraries.items()}
    return content if name != _WARNINGS and b"\0" in content else None


def _portable(given: Given) -> Given:
    """The same, or with just its text if another process could not make it."""
    try:
        pickle.dumps(given)
    except Exception:
        return given._replace(category=UserWarning, args=tuple(map(str, given.args)), attributes={})
    return given


class _Call:
    def __init__(self, key: Callable[[], hotstart.Key | None], options: dict[str, Any]) -> None:
        self.key = key
        self.options = options
        self.manager: Manager | None = None
        self.stack = contextlib.ExitStack()


class _Thread(threading.local):
    call: _Call | None = None


class Interceptor:
    """Answers one module's `get_cache_manager`, but only for calls that go through `run`."""

    def __init__(self, hooks: Hooks, module: object, kind: type[Manager] = Manager) -> None:
        self._hooks = hooks
        self._kind = kind
        self._leases = Leases()
        self._thread = _Thread()
        hooks.wrap(module, "get_cache_manager", self._get_cache_manager, ("key",))

    @property
    def is_running(self) -> bool:
        return self._thread.call is not None

    def set_key(self, key: hotstart.Key) -> None:
        """For a key that is only known inside `run`."""
        if self._thread.call is not None:
            self._thread.call.key = lambda: key

    def count_bypass(self, name: hotstart.Key, why: str) -> None:
        """For a call inside `run` that has no key."""
        if self._thread.call is not None:
            self._thread.call.stack.enter_context(self._hooks.cache.bypass(name, why))

    @own_compilers()
    def run(
        self,
        function: Callable[[], Any],
        key: Callable[[], hotstart.Key | None] = lambda: None,
        **options: Any,
    ) -> tuple[Any, Manager | None]:
        """Returns `function()`, and the manager that it was given. Without a key that is None.

        The manager's paths are valid for as long as its entry is held. `options` are those of
        `Cache.claim`.
        """
        # A rejected entry may come back from a tier that is read-only.
        for _ in range(2):
            call = _Call(key, options)
            try:
                with self._leases.scope(), set_attribute(self._thread, "call", call), call.stack:
                    return function(), call.manager
            except Exception as error:
                manager = call.manager
                if manager is None or not (manager.is_hit or manager.is_compiled):
                    raise
                self._hooks.cache.reject(manager.key, f"Triton could not load it: {error!r}")
                if manager.is_compiled:
                    break
        return self.bypass(function), None

    @own_compilers()
    def bypass(self, function: Callable[[], Any]) -> Any:
        """Calls `function` on Triton's own cache."""
        with set_attribute(self._thread, "call", None):
            return function()

    def _get_cache_manager(self, original: Original, key: str) -> Any:
        call = self._thread.call
        if call is None or call.manager is not None:
            return original(key)
        if (ours := call.key()) is None:
            return self._kind.without_key(original(key))
        call.manager = self._kind(self._hooks.cache, self._leases, ours, **call.options)
        call.manager.watch(call.stack)
        return call.manager
