"""Looks in Hotstart, then in Neuron's own caches, then compiles, all under one lease."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters._neuron.request import FLAGS, HLO, NEFF, STUB, Request
from hotstart.adapters.kit.files import ensure_file


class Job:
    """A request, and the files in which its caller expects the result."""

    def __init__(
        self, cache: hotstart.Cache, request: Request, neff: Path, stub: Path | None
    ) -> None:
        self._cache = cache
        self._request = request
        self._neff = neff
        self._stub = stub

    def run(
        self,
        find_existing: Callable[[], Mapping[str, bytes] | None],
        compile: Callable[[hotstart.Claim], Any],
        hit: Callable[[], Any],
    ) -> Any:
        """Returns `hit()` once an entry's files are in place, else what `compile` returns.

        `compile` runs with the lease held, and calls `publish` if it succeeds.
        """
        key = self._request.key()

        def adopt(store: Callable[[dict[str, bytes]], hotstart.Entry]) -> hotstart.Entry | None:
            found = find_existing()
            return store({**found, **self._inputs()}) if found else None

        try:
            claim = self._cache.claim(key)
        except hotstart.MissError:
            if (entry := adopt(functools.partial(self._cache.put, key))) is None:
                raise
        else:
            with claim:
                # Only `publish` keeps the fleet's lease until the upload has ended.
                if (entry := claim.entry or adopt(claim.publish)) is None:
                    # An earlier compile's files must not pass for this one's.
                    for path in filter(None, [self._neff, self._stub]):
                        path.unlink(missing_ok=True)
                    return compile(claim)
        self._restore(entry)
        return hit()

    def publish(self, claim: hotstart.Claim, stub: Path | None) -> None:
        """Stores the NEFF unless it is missing or empty, and `stub` if the compile made it."""
        if self._neff.is_file() and self._neff.stat().st_size:
            made = {STUB: stub} if stub is not None and stub.is_file() else {}
            claim.publish({NEFF: self._neff, **made, **self._inputs()})

    def _inputs(self) -> dict[str, bytes]:
        flags = [f"--target={self._request.target}", *self._request.flags]
        return {HLO: self._request.hlo, FLAGS: json.dumps(flags).encode()}

    def _restore(self, entry: hotstart.Entry) -> None:
        if self._stub is not None and STUB in entry:
            ensure_file(self._stub, entry[STUB])
        elif self._stub is not None:
            self._stub.unlink(missing_ok=True)
        ensure_file(self._neff, entry[NEFF])
