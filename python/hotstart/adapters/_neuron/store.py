"""Looks in Hotstart, then in Neuron's own caches, then compiles, all under one lease."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import hotstart
from hotstart.adapters._neuron.request import FLAGS, HLO, NEFF, STUB, Request
from hotstart.adapters.kit.compiler import own_compilers
from hotstart.adapters.kit.files import ensure_file


class Job(NamedTuple):
    """A request, and the files in which its caller expects the result."""

    cache: hotstart.Cache
    request: Request
    neff: Path
    stub: Path | None
    on_entry: Callable[[hotstart.Entry], None] = lambda entry: None
    """Gets the entry of a hit, or of a compile."""

    def run(
        self,
        find_existing: Callable[[], Mapping[str, bytes] | None],
        compile: Callable[[hotstart.Claim], Any],
        hit: Callable[[], Any],
    ) -> Any:
        """Returns `hit()` once an entry's files are in place, else what `compile` returns.

        `compile` runs with the lease held, and calls `publish` if it succeeds.
        """
        key = self.request.key()

        def adopt(store: Callable[[dict[str, bytes]], hotstart.Entry]) -> hotstart.Entry | None:
            found = find_existing()
            return store({**found, **self._inputs()}) if found else None

        try:
            # Nothing says which parts of a NEFF are reproducible.
            claim = self.cache.claim(key, audit=False)
        except hotstart.MissError:
            if (entry := adopt(functools.partial(self.cache.put, key))) is None:
                raise
        else:
            with claim:
                # Only `publish` keeps the fleet's lease until the upload has ended.
                if (entry := claim.entry or adopt(claim.publish)) is None:
                    # An earlier compile's files must not pass for this one's.
                    for path in filter(None, [self.neff, self.stub]):
                        path.unlink(missing_ok=True)
                    with own_compilers():
                        return compile(claim)
        self._restore(entry)
        self.on_entry(entry)
        return hit()

    def publish(self, claim: hotstart.Claim, stub: Path | None) -> None:
        """Stores the NEFF unless it is missing or empty, and `stub` if the compile made it."""
        if self.neff.is_file() and self.neff.stat().st_size:
            made = {STUB: stub} if stub is not None and stub.is_file() else {}
            self.on_entry(claim.publish({NEFF: self.neff, **made, **self._inputs()}))

    def _inputs(self) -> dict[str, bytes]:
        flags = [f"--target={self.request.target}", *self.request.flags]
        return {HLO: self.request.hlo, FLAGS: json.dumps(flags).encode()}

    def _restore(self, entry: hotstart.Entry) -> None:
        if self.stub is not None and STUB in entry:
            ensure_file(self.stub, entry[STUB])
        elif self.stub is not None:
            self.stub.unlink(missing_ok=True)
        ensure_file(self.neff, entry[NEFF])
