"""The cache of entries."""

from __future__ import annotations

import os

from hotstart import _native
from hotstart._claim import Claim, entry_or_compile, observing
from hotstart._files import encode_paths, encode_texts, native_files
from hotstart._native import Key
from hotstart._settings import setting_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from contextlib import AbstractContextManager
    from datetime import timedelta
    from typing import TypeAlias, TypedDict, Unpack

    from hotstart._background import EntryFuture
    from hotstart._claim import Compile
    from hotstart._files import AnyPath, Files, Members
    from hotstart._native import Entry
    from hotstart._stats import Stats

    Duration: TypeAlias = float | timedelta | str
    Check: TypeAlias = Callable[[Entry], object]
    Values: TypeAlias = Mapping[str, str]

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
        audit: float | str | None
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
    recorded relative to it, and checked below the next caller's `roots[i]`. `values` and `check`
    judge the conditions of those names in `Files`. `check` is asked about each entry whose other
    conditions hold, before that counts as a hit, and one that it refuses is passed over. `audit`
    says whether a hit is compiled as well and compared, in place of the setting's chance.
    """

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._cache = _native.Cache(
            {
                name: os.fsencode(setting_text(name, value))
                for name, value in settings.items()
                if value is not None
            }
        )
        self._adapter = b""
        if self._cache.has_remotes():
            import hotstart._workers  # noqa: F401

    def for_adapter(self, name: str) -> Cache:
        """This same cache, with its calls and entries counted under `name` by `hotstart stats`."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), _adapter=name.encode(errors="replace"))
        return view

    def get(
        self,
        key: Key,
        *,
        roots: Iterable[AnyPath] = (),
        values: Values | None = None,
        check: Check | None = None,
    ) -> Entry | None:
        """The entry, or None. Never waits for a compile."""
        return self._cache.get(_checked(key), self._call(roots, values, check))

    def put(self, key: Key, files: Files | Members, *, roots: Iterable[AnyPath] = ()) -> Entry:
        """Stores `files`, in place of any entry of that key with the same conditions or none."""
        return self._cache.put(_checked(key), native_files(files), self._call(roots))

    def get_or_compile(
        self,
        key: Key,
        compile: Compile,
        *,
        max_wait: Duration | None = None,
        roots: Iterable[AnyPath] = (),
        values: Values | None = None,
        check: Check | None = None,
        observe: bool = False,
        audit: bool | None = None,
    ) -> Entry:
        """Returns the entry, waiting if another is compiling it, else runs `compile`.

        `compile` returns the entry's files. If it needs an argument, it gets a private scratch
        directory. What it raises reaches the caller unchanged; nothing is stored, and one waiter
        tries. With `observe`, the variables, files, modules and programs that it uses become
        conditions of its result.
        """
        _check_callable(compile)
        roots = encode_paths("roots", roots) if observe else roots
        claim = self.claim(
            key, max_wait=max_wait, roots=roots, values=values, check=check, audit=audit
        )
        if observe and claim.entry is None:
            compile = observing(compile, claim, key, roots)
        return entry_or_compile(claim, compile)

    def get_or_start(
        self,
        key: Key,
        compile: Compile,
        *,
        max_wait: Duration | None = None,
        roots: Iterable[AnyPath] = (),
        values: Values | None = None,
        check: Check | None = None,
    ) -> EntryFuture:
        """`get_or_compile` on a thread of its own, for callers that run a fallback meanwhile.

        Returns a `concurrent.futures.Future` that asyncio can also await. On a hit it is done at
        once. Calls for a key that is already started share its future.
        """
        from hotstart._background import start

        _check_callable(compile)
        return start(
            self._cache,
            _checked(key),
            compile,
            _milliseconds(max_wait),
            self._call(roots, values, check),
        )

    def claim(
        self,
        key: Key,
        *,
        max_wait: Duration | None = None,
        roots: Iterable[AnyPath] = (),
        values: Values | None = None,
        check: Check | None = None,
        audit: bool | None = None,
    ) -> Claim:
        """`get_or_compile` in two steps, for frameworks whose lookup and store are separate calls.

        Raises CycleError inside the key's own compile, and MissError under `require_hit`.
        """
        if audit is not None and not isinstance(audit, bool):
            raise TypeError(f"a call's audit must be True or False, not {type(audit).__name__}")
        call = self._call(roots, values, check)
        return Claim(self._cache.claim(_checked(key), _milliseconds(max_wait), call, None, audit))

    def reject(self, key: Key, why: str) -> None:
        """Passes over the entry that this thread got last, which is intact but does not load."""
        self._cache.reject(_checked(key), str(why).encode(errors="backslashreplace"), self._adapter)

    def bypass(self, key: Key, why: str) -> AbstractContextManager[None]:
        """Stands round a compile that cannot be cached, so that it is counted, with its reason.

        The key only names it. Raises MissError under `require_hit`.
        """
        reason = str(why).encode(errors="backslashreplace")
        return self._cache.bypass(_checked(key), reason, self._adapter)

    def why(
        self,
        key: Key,
        *,
        roots: Iterable[AnyPath] = (),
        values: Values | None = None,
        check: Check | None = None,
    ) -> str:
        """For people: why a lookup of `key` would miss, or else where it is and why it last missed.

        It names the fields in which the key differs from the nearest entry, the remotes' included.
        It counts as neither hit nor miss.
        """
        return self._cache.why(_checked(key), self._call(roots, values, check))

    def stats(self) -> Stats:
        """What this object has done, and what its directory holds."""
        from hotstart._stats import Stats

        return Stats(**self._cache.stats())

    def _call(
        self, roots: Iterable[AnyPath], values: Values | None = None, check: Check | None = None
    ) -> _native.Call:
        if check is not None and not callable(check):
            raise TypeError(f"check must be a function of an entry, not {type(check).__name__}")
        return (
            () if roots == () else tuple(encode_paths("roots", roots)),
            () if values is None else tuple(encode_texts("values", values)),
            check,
            self._adapter,
        )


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


def _milliseconds(max_wait: Duration | None) -> int | None:
    if max_wait is None:
        return None
    return _native.parse_max_wait(os.fsencode(setting_text("max_wait", max_wait)))
