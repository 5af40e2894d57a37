"""What `jit_cache(persist=...)` does on a miss in memory."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from hotstart import Cache, Claim, Entry, Files, Key
from hotstart._fingerprint.memos import watch
from hotstart._fingerprint.walk import Walk, own_package_of
from hotstart._log import log as _log
from hotstart._observer import observed
from hotstart._observer.facts import in_key
from hotstart._observer.memory import note_result
from hotstart._persistent.call_key import call_key
from hotstart._persistent.stored_result import Serializer, from_entry, to_files
from hotstart._shared_cache import shared_cache
from hotstart._subjects import subject_of


class Outcome(NamedTuple):
    """What the native decorator expects of a persistent function."""

    result: object
    compiled: bool
    keep_in_memory: bool


class PersistentFunction:
    """Loads a call's result from a Cache, or compiles and publishes it."""

    def __init__(
        self,
        function: Callable[..., object],
        name: str,
        ignored: tuple[str, ...],
        persist: bool | Cache,
        serializer: Serializer | None,
    ) -> None:
        if persist is not True and not isinstance(persist, Cache):
            raise TypeError(f"persist= must be True, False or a hotstart.Cache, not {persist!r}")
        if serializer is not None and not all(
            callable(getattr(serializer, method, None)) for method in ("dumps", "loads")
        ):
            raise TypeError(
                f"serializer= must have dumps and loads, as pickle and json do, not {serializer!r}"
            )
        self._function = function
        self._name = name
        self._ignored = ignored
        self._cache = persist if isinstance(persist, Cache) else None
        self._serializer = serializer
        # The turns of the compiles in progress. Whoever takes one out decides what becomes of it.
        self._turns: set[Claim] = set()

    def __call__(self, /, *args: object, **kwargs: object) -> Outcome:
        key, names_files, walk = call_key(
            self._function, self._name, self._serializer, self._ignored, args, kwargs
        )
        key = key.about(subject_of("", getattr(self._function, "__code__", None)))
        cache = (self._cache or shared_cache()).for_adapter("jit_cache")
        counted: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
        if isinstance(walk, TypeError):
            _log.warning("the result of %s() is not stored: %s", self._name, walk)
            counted = cache.bypass(key, str(walk))
            cache, walk = Cache(disable=True), Walk()
        before = in_key.set(walk.reached)
        try:
            with counted:
                result, compiled = self._load_or_compile(
                    cache, key, walk, lambda: self._function(*args, **kwargs)
                )
        finally:
            in_key.reset(before)
            walk.note_compile()
        # Only a lookup notices that a file has changed, be it an argument or a discovered input.
        return Outcome(result, compiled, not names_files and not isinstance(result, Entry))

    def watch(self, cached: object) -> None:
        """So that its callers' keys do not depend on which of its results are in memory."""
        watch(cached, own_package_of(self._function))

    def abandon(self) -> None:
        """For `cache_clear`: passes on the turn of each compile, which then stores nothing."""
        for claim in self._turns.copy():
            if self._take_turn(claim):
                claim.release()

    def _take_turn(self, claim: Claim) -> bool:
        try:
            self._turns.remove(claim)
        except KeyError:
            return False
        return True

    def _load_or_compile(
        self, cache: Cache, key: Key, walk: Walk, compile: Callable[[], object]
    ) -> tuple[object, bool]:
        # A rejected entry never comes back, so each further round is another caller's new result.
        while True:
            with cache.claim(key, roots=walk.roots) as claim:
                entry = claim.entry
                if entry is None:
                    self._turns.add(claim)
                    try:
                        result, conditioned = observed(
                            compile, claim, key, roots=walk.roots, reached=walk.reached
                        )
                        return self._store(cache, key, claim, result, conditioned), True
                    finally:
                        self._turns.discard(claim)
            note_result(self._function, entry, walk.roots)
            try:
                return self._load(entry), False
            except Exception as error:
                cache.reject(key, f"{self._name}() could not load it: {error!r}")

    def _store(
        self,
        cache: Cache,
        key: Key,
        claim: Claim,
        result: object,
        conditioned: Callable[[Files], Files],
    ) -> object:
        """Returns `result` as a hit would, so that cold and warm runs behave alike."""
        try:
            payload = result if self._serializer is None else self._serializer.dumps(result)
        except Exception as error:
            _log.warning("the result of %s() is not stored: dumps raised %r", self._name, error)
            return result
        source = f"{self._name}()" if self._serializer is None else "the serializer's dumps()"
        files = conditioned(to_files(payload, source, self._serializer))
        published = self._take_turn(claim)
        try:
            # A disabled cache makes the entry, and keeps it nowhere.
            entry = claim.publish(files) if published else Cache(disable=True).put(key, files)
        except MemoryError:
            if isinstance(result, Files):  # Its caller expects an Entry, and cannot read Files.
                raise
            _log.warning("the result of %s() is not stored: there is no memory for it", self._name)
            return result
        try:
            return self._load(entry)
        except Exception as error:
            if published and not isinstance(error, MemoryError):
                cache.reject(key, f"{self._name}() could not load what it just stored: {error!r}")
            return result

    def _load(self, entry: Entry) -> object:
        payload: Any = from_entry(entry)
        return payload if self._serializer is None else self._serializer.loads(payload)
