"""Calls back when a module has been imported, without importing it."""

from __future__ import annotations

import sys
import time
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# Seconds that an import takes, for the report of `hotstart run`.
_WORTH_SHOWING = 0.02

# Callbacks run under the interpreter's import locks, so a lock here could deadlock. Each change of
# this table is one atomic operation instead.
_watchers: dict[str, list[Callable[[ModuleType], None]]] = {}
_families: dict[Callable[[ModuleType], None], Callable[[str], bool]] = {}
_searching: set[tuple[str, int]] = set()


def watch(name: str, callback: Callable[[ModuleType], None]) -> None:
    """Calls `callback` once: now if the module is imported, else right after its body has run."""
    module = sys.modules.get(name)
    if module is not None:
        callback(module)
        return
    _watchers.setdefault(name, []).append(callback)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def watch_each(is_wanted: Callable[[str], bool], callback: Callable[[ModuleType], None]) -> None:
    """`watch`, for every module whose name is wanted. `unwatch` cancels it under any name."""
    _families[callback] = is_wanted
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for name, module in list(sys.modules.items()):
        if module is not None and is_wanted(name):
            callback(module)


def _families_of(name: str) -> list[Callable[[ModuleType], None]]:
    return [callback for callback, is_wanted in list(_families.items()) if is_wanted(name)]


def unwatch(name: str, callback: Callable[[ModuleType], None]) -> None:
    """Cancels a `watch`, if it is still waiting."""
    waiting = _watchers.get(name, [])
    if callback in waiting:
        waiting.remove(callback)
    _families.pop(callback, None)
    if not _families and not any(list(_watchers.values())) and _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)


class _Finder:
    """Finds nothing itself: it takes the spec of the finders after it, and wraps the loader."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (_watchers.get(name) or _families_of(name)) or (name, get_ident()) in _searching:
            return None
        # Another import hook of this kind may ask all finders in its turn, this one included.
        _searching.add((name, get_ident()))
        try:
            for finder in list(sys.meta_path):
                spec = (
                    finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                )
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            _searching.discard((name, get_ident()))


class _Loader:
    """Stands in for a module's loader until the module runs, which then sees only the real one."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        name = self._spec.name
        module.__loader__ = self._spec.loader = self._loader
        from hotstart._collector import while_paused

        start = time.perf_counter()
        while_paused(lambda: self._loader.exec_module(module))
        for callback in (*_families_of(name), *_watchers.pop(name, [])):
            callback(sys.modules.get(name, module))
        seconds = time.perf_counter() - start
        if seconds > _WORTH_SHOWING and (native := sys.modules.get("hotstart._native")):
            native.add_span("import", name, seconds)
