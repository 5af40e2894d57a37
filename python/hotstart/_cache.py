"""The cache of entries."""

from __future__ import annotations

import os

from hotstart import _native
from hotstart._claim import Claim, entry_or_compile
from hotstart._files import encode_paths, native_files
from hotstart._native import Key
from hotstart._settings import setting_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from datetime import timedelta
    from typing import TypeAlias, TypedDict, Unpack

    from hotstart._background import EntryFuture
    from hotstart._claim import Compile
    from hotstart._files import AnyPath, Files, Members
    from hotstart._native import Entry
    from hotstart._stats import Stats

    Duration: TypeAlias = float | timedelta | str

    class Settings(TypedDict, total=False):
        dir: AnyPath | None
        max_size: float | str | None
        max_entries: int | str | None
        memory_size: float | str | None
        remote: Sequence[str] | str | None
        lease: Duration | None
        max_wait: Duration | None
        timeout: Duration | None
        readonly: bool | str | None
        shared: bool | str | None
        disable: bool | str | None
        salt: str | None
        require_hit: bool | str | None
        signing_key: AnyPath | None
        trusted_keys: Sequence[str] | str | None
        log: int | str | None


class Cache:
    """Compiles each key once across threads and processes.

    Every setting is a keyword: `Cache(dir="/scratch/kernels", max_size="2GiB")`. One that is left
    out or None comes from `HOTSTART_<NAME>`, then from the settings file, then from the default.

    All methods are thread-safe, and work in the child of a fork. A fault of the cache is a miss
    and a warning, never an exception.

    `max_wait` is how long a call waits for another's compile before compiling too; zero never
    waits. `roots` says where the caller's trees are: a discovered input below `roots[i]` is
    recorded relative to it, and checked below the next caller's `roots[i]`.
    """

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._cache = _native.Cache(
            {
                name: os.fsencode(setting_text(name, value))
                for name, value in settings.items()
                if value is not None
            }
        )
        if self._cache.has_remotes():
            import hotstart._workers  # noqa: F401

    def get(self, key: Key, *, roots: Iterable[AnyPath] = ()) -> Entry | None:
        """The entry, or None. Never waits for a compile."""
        return self._cache.get(_checked(key), _roots(roots))

    def put(self, key: Key, files: Files | Members, *, roots: Iterable[AnyPath] = ()) -> Entry:
        """Stores `files`, in place of any entry of that key."""
        return self._cache.put(_checked(key), native_files(files), _roots(roots))

    def get_or_compile(
        self,
        key: Key,
        compile: Compile,
        *,
        max_wait: Duration | None = None,
        roots: Iterable[AnyPath] = (),
    ) -> Entry:
        """Returns the entry, waiting if another is compiling it, else runs `compile`.

        `compile` returns the entry's files. If it needs an argument, it gets a private scratch
        directory. What it raises reaches the caller unchanged; nothing is stored, and one waiter
        tries.
        """
        _check_callable(compile)
        return entry_or_compile(self.claim(key, max_wait=max_wait, roots=roots), compile)

    def get_or_start(
        self,
        key: Key,
        compile: Compile,
        *,
        max_wait: Duration | None = None,
        roots: Iterable[AnyPath] = (),
    ) -> EntryFuture:
        """`get_or_compile` on a thread of its own, for callers that run a fallback meanwhile.

        Returns a `concurrent.futures.Future` that asyncio can also await. On a hit it is done at
        once. Calls for a key that is already started share its future.
        """
        from hotstart._background import start

        _check_callable(compile)
        return start(self._cache, _checked(key), compile, _milliseconds(max_wait), _roots(roots))

    def claim(
        self, key: Key, *, max_wait: Duration | None = None, roots: Iterable[AnyPath] = ()
    ) -> Claim:
        """`get_or_compile` in two steps, for frameworks whose lookup and store are separate calls.

        Raises CycleError inside the key's own compile, and MissError under `require_hit`.
        """
        return Claim(self._cache.claim(_checked(key), _milliseconds(max_wait), _roots(roots), None))

    def reject(self, key: Key, why: str) -> None:
        """Passes over the entry that this thread got last, which is intact but does not load."""
        self._cache.reject(_checked(key), str(why).encode(errors="backslashreplace"))

    def why(self, key: Key, *, roots: Iterable[AnyPath] = ()) -> str:
        """For people: why a lookup of `key` would miss, or else where it is and why it last missed.

        It names the fields in which the key differs from the nearest entry, the remotes' included.
        It counts as neither hit nor miss.
        """
        return self._cache.why(_checked(key), _roots(roots))

    def stats(self) -> Stats:
        """What this object has done, and what its directory holds."""
        from hotstart._stats import Stats

        return Stats(**self._cache.stats())


def _checked(key: Key) -> Key:
    if not isinstance(key, Key):
        raise TypeError(
            f"a key must be a hotstart.Key, not {type(key).__name__}: "
            'write hotstart.Key("name", field=value, ...)'
        )
    return key


def _check_callable(compile: object) -> None:
    if not callable(compile):
        raise TypeError(
            f"compile must be a function that returns the files, not {type(compile).__name__}"
        )


def _roots(roots: Iterable[AnyPath]) -> tuple[bytes, ...]:
    return () if roots == () else tuple(encode_paths("roots", roots))


def _milliseconds(max_wait: Duration | None) -> int | None:
    if max_wait is None:
        return None
    return _native.parse_max_wait(os.fsencode(setting_text("max_wait", max_wait)))
