"""The executables that were loaded for a CPU. XLA serializes such a one without its code."""

import sys
from typing import Any

from hotstart.adapters import Hooks, Original


class LoadedExecutables:
    """Has each serialize to the bytes that it was loaded from, as one that was compiled does."""

    def __init__(self, hooks: Hooks) -> None:
        extension = hooks.module("jax._src.lib")._jax
        # An executable takes neither attributes nor weak references, so it is held, and let go at
        # the first compile after all others have done so.
        self._held: dict[int, tuple[object, bytes]] = {}
        hooks.wrap(extension.LoadedExecutable, "serialize", self._serialize)
        hooks.wrap(extension.Client, "serialize_executable", self._serialize)
        hooks.wrap(extension.Client, "live_executables", self._list)
        hooks.on_detach(self._held.clear)

    def add(self, executable: object, serialized: bytes) -> None:
        self._held[id(executable)] = executable, serialized

    def release_unused(self) -> None:
        unused = (object(), b"")
        for address, pair in self._held.copy().items():
            if sys.getrefcount(pair[0]) == sys.getrefcount(unused[0]):
                self._held.pop(address, None)

    def _list(self, original: Original, client: object) -> Any:
        self.release_unused()
        return original(client)

    def _serialize(self, original: Original, *args: Any) -> Any:
        held = self._held.get(id(args[-1]))
        return original(*args) if held is None else held[1]
