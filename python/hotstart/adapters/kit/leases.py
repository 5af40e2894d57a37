"""Leases for frameworks whose lookup and store are separate calls.

Such a framework skips its store after an error, and looks up just to probe. So a lease belongs to
a scope around the framework's compile function, and ends with that scope at the latest.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import hotstart


class Leases(threading.local):
    """The calling thread's nested scopes, and the claims that each holds."""

    def __init__(self) -> None:
        self._scopes: list[tuple[contextlib.ExitStack, dict[bytes, hotstart.Claim]]] = []

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """At its end, each lease that was taken inside and not published passes to a waiter."""
        with contextlib.ExitStack() as stack:
            self._scopes.append((stack, {}))
            try:
                yield
            finally:
                self._scopes.pop()

    def look_up(
        self, cache: hotstart.Cache, key: hotstart.Key, **options: Any
    ) -> hotstart.Entry | None:
        """Returns the entry, after waiting for whoever compiles it, or None with the lease held.

        Outside a scope it neither waits nor takes a lease. `options` are those of `Cache.claim`.
        """
        if not self._scopes:
            options.pop("max_wait", None)
            return cache.get(key, **options)
        if any(key.digest in claims for _, claims in self._scopes):
            return None
        stack, claims = self._scopes[-1]
        claim = stack.enter_context(cache.claim(key, **options))
        if claim.entry is None:
            claims[key.digest] = claim
        return claim.entry

    def is_auditing(self, key: hotstart.Key) -> bool:
        """Whether this thread compiles that key only to compare, so that it may store nothing."""
        held = (claims.get(key.digest) for _, claims in self._scopes)
        return any(claim is not None and claim.is_audit for claim in held)

    def publish(self, cache: hotstart.Cache, key: hotstart.Key, files: Any) -> hotstart.Entry:
        """Stores `files`, which ends the key's lease if this thread holds it."""
        for _, claims in self._scopes:
            if key.digest in claims:
                return claims.pop(key.digest).publish(files)
        return cache.put(key, files)
