"""An entry, or the turn to compile it."""

from __future__ import annotations

from hotstart._files import native_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any, Self, TypeAlias

    from hotstart import _native
    from hotstart._files import Files, Members
    from hotstart._native import Entry

    Compile: TypeAlias = Callable[[], Files | Members] | Callable[[Path], Files | Members]


class Claim:
    """Either an entry, or the turn to compile it. `Cache.claim` makes one.

    Leaving its `with` block without publishing passes the turn to a waiter. A claim may move
    between threads, but only one may use it at a time.
    """

    __slots__ = ("__weakref__", "_claim")

    def __init__(self, claim: _native.Claim) -> None:
        self._claim = claim

    @property
    def entry(self) -> Entry | None:
        """The entry, on a hit or after `publish`."""
        return self._claim.entry

    @property
    def miss_reason(self) -> str:
        """Why there is no entry, in words; empty if there is one."""
        return self._claim.miss_reason

    @property
    def is_audit(self) -> bool:
        """Whether there is an entry after all, with which `publish` will compare."""
        return self._claim.is_audit

    @property
    def scratch(self) -> Path:
        """An empty directory for this compile alone, removed once it has published or given up."""
        return self._claim.scratch()

    def publish(self, files: Files | Members) -> Entry:
        """Stores the result and wakes the waiters. Returns the entry even if nothing stored it."""
        return self._claim.publish(native_files(files))

    def release(self) -> None:
        """Passes the turn on, if this claim still has it."""
        self._claim.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._claim.release()


def entry_or_compile(claim: Claim, compile: Callable[..., Any]) -> Entry:
    """The claim's entry, else the published result of `compile`. Releases the claim."""
    with claim:
        return claim.entry or claim.publish(
            compile(claim.scratch) if _needs_argument(compile) else compile()
        )


def observing(
    compile: Callable[..., Any], claim: Claim, key: _native.Key, roots: object
) -> Callable[[], Files]:
    """A compile whose result has the conditions that `compile` turns out to need."""

    def run() -> Files:
        from hotstart._observer import observed

        scratch = claim.scratch if _needs_argument(compile) else None
        files, conditioned = observed(
            lambda: compile(scratch) if scratch else compile(),
            claim,
            key,
            owned=scratch,
            roots=roots,
        )
        return conditioned(files)

    return run


def _needs_argument(function: Callable[..., object]) -> bool:
    import inspect

    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return False
    try:
        signature.bind()
    except TypeError:
        return True
    return False
