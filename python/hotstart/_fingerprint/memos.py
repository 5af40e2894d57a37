"""Which of the results that helpers have kept may be older than the globals.

A kept result counts by its value, unless a note shows that the helper would give the same now. So
the calls that hit, and fill no memo, leave the same keys as those that compile.

Hotstart's own helpers are watched once a walk has met them, and take a note at each miss. Those of
`functools` cannot be, so their results get one only if a compile made them.
"""

import functools
import weakref
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from hotstart._fingerprint.basis import Basis, basis_of, digest_of_argument, objects_in
from hotstart._fingerprint.bytecode import summarize
from hotstart._fingerprint.kept import Identity, Kept, kept_by
from hotstart._fingerprint.scopes import unwrapped
from hotstart._native import CachedFunction

_Results = dict[Identity, Kept]


@dataclass(eq=False)
class _Note:
    """How things stood when some results were made. They share it, and so are checked at once."""

    basis: bytes
    objects: dict[int, tuple[object, bytes]]
    """Those among their arguments that can change, with their digests, by id."""
    sources: _Results
    """The results that counted by value then, and that they may have been made from."""

    def summary(self) -> object:
        """Equal for notes that say the same. It compares none of the user's objects."""
        digests = {identity: digest for identity, (_, digest) in self.objects.items()}
        return self.basis, digests, self.sources.keys()


_made_by_compiles: weakref.WeakKeyDictionary[Any, _Results] = weakref.WeakKeyDictionary()


def watch(helper: Any, own_package: str | None) -> None:
    """From now on, each result that one of Hotstart's own helpers keeps has a note."""
    if type(helper) is CachedFunction:
        helper._watch(functools.partial(_note_call, weakref.ref(helper), own_package))


def _note_call(
    reference: weakref.ref[Any], own_package: str | None, arguments: tuple[object, ...], ran: bool
) -> _Note | None:
    """`ran` is for a call that had begun when the watch did, and so is seen only at its end."""
    helper, memos = reference(), Memos(own_package)
    try:
        if ran and _assigned_by(helper) & memos.basis(helper).names:
            return None
        return memos.note(helper, arguments)
    except Exception:  # The call itself needs no fingerprint.
        return None


def _assigned_by(helper: Any) -> Set[str]:
    inner = unwrapped(helper)
    return summarize(inner.__code__).assigned if isinstance(inner, FunctionType) else set()


class Memos:
    """The helpers as they are at one moment. Each is looked at once, when first asked about."""

    def __init__(self, own_package: str | None) -> None:
        self._own_package = own_package
        self._bases: dict[Any, Basis] = {}
        self._notes: dict[Any, Set[_Note | None]] = {}
        self._kept: dict[Any, _Results] = {}
        self._outdated: dict[Any, _Results] = {}
        self._unexplained: dict[Any, _Results] = {}
        self._digests: dict[int, tuple[object, bytes]] = {}

    def meet(self, helper: Any) -> Sequence[tuple[object, object]]:
        """The arguments and results that count, in an order that other processes have too."""
        watch(helper, self._own_package)
        rows = [row[:2] for row in self._unexplained_in(helper).values()]
        return sorted(rows, key=lambda row: self._digest(row[0])) if len(rows) > 1 else rows

    def basis(self, helper: Any) -> Basis:
        if helper not in self._bases:
            self._bases[helper] = basis_of(helper, self._own_package)
        return self._bases[helper]

    def note(self, helper: Any, arguments: tuple[object, ...]) -> _Note:
        objects = self._with_digests(objects_in(arguments))
        note = _Note(self.basis(helper).digest, objects, self._sources(helper))
        summary = note.summary()
        return next((n for n in self._notes_in(helper) if n and n.summary() == summary), note)

    def note_compile(self, assigned: Set[str]) -> None:
        """Notes the results that have been added since. The compile assigns to the names given."""
        now = Memos(self._own_package)
        for helper in list(self._unexplained):
            # The compile may have changed what the helper reads, and then changed it back.
            if assigned & self.basis(helper).names:
                continue
            if type(helper) is CachedFunction:
                # The objects that the compile made have their final state only now.
                for note in filter(None, now._notes_in(helper) - self._notes_in(helper)):
                    note.objects = now._with_digests(value for value, _ in note.objects.values())
            else:
                self._note_added_results(helper, now)

    def _note_added_results(self, helper: Any, now: "Memos") -> None:
        kept, digest = now._kept_by(helper), self.basis(helper).digest
        added = kept.keys() - self._kept_by(helper).keys()
        if added and now.basis(helper).digest == digest:
            made, sources = {}, self._sources(helper)
            for identity, row in kept.items():
                if row.note is not None:
                    made[identity] = row
                elif identity in added:
                    objects = now._with_digests(objects_in(row.arguments))
                    made[identity] = row._replace(note=_Note(digest, objects, sources))
            _made_by_compiles[helper] = made

    def _notes_in(self, helper: Any) -> Set[_Note | None]:
        if helper not in self._notes:
            if type(helper) is CachedFunction:
                self._notes[helper] = helper._notes()
            else:
                self._notes[helper] = {row.note for row in self._kept_by(helper).values()}
        return self._notes[helper]

    def _kept_by(self, helper: Any) -> _Results:
        if helper not in self._kept:
            kept = self._kept[helper] = kept_by(helper)
            made = _made_by_compiles.get(helper, {})
            kept.update({identity: row for identity, row in made.items() if identity in kept})
        return self._kept[helper]

    def _failing(self, helper: Any, holds: Callable[[_Note], bool]) -> _Results:
        """The results that have no note, or one that does not hold."""
        failed = {note for note in self._notes_in(helper) if note is None or not holds(note)}
        rows = self._kept_by(helper).items() if failed else ()
        return {identity: row for identity, row in rows if row.note in failed}

    def _outdated_in(self, helper: Any) -> _Results:
        """Those whose code, globals or arguments may have changed."""

        def holds(note: _Note) -> bool:
            return note.basis == self.basis(helper).digest and all(
                self._digest(value) == digest for value, digest in note.objects.values()
            )

        if helper not in self._outdated:
            self._outdated[helper] = self._failing(helper, holds)
        return self._outdated[helper]

    def _unexplained_in(self, helper: Any) -> _Results:
        """The outdated ones, and those that the helpers below may no longer lead to."""

        def holds(note: _Note) -> bool:
            """No other result below is outdated, and each source is still kept."""
            sources = note.sources.keys()
            return outdated == sources or outdated < sources <= kept_below()

        @functools.cache
        def kept_below() -> Set[Identity]:
            return _merged(map(self._kept_by, below)).keys()

        if helper not in self._unexplained:
            below = self.basis(helper).helpers
            outdated = _merged(map(self._outdated_in, below)).keys()
            self._unexplained[helper] = self._outdated_in(helper) | self._failing(helper, holds)
        return self._unexplained[helper]

    def _sources(self, helper: Any) -> _Results:
        below = [each for each in self.basis(helper).helpers if self._notes_in(each)]
        return _merged(map(self._unexplained_in, below))

    def _with_digests(self, objects: Iterable[object]) -> dict[int, tuple[object, bytes]]:
        return {id(value): (value, self._digest(value)) for value in objects}

    def _digest(self, value: object) -> bytes:
        if id(value) not in self._digests:
            self._digests[id(value)] = value, digest_of_argument(value, self._own_package)
        return self._digests[id(value)][1]


def _merged(tables: Iterable[_Results]) -> _Results:
    merged: _Results = {}
    for table in tables:
        merged |= table
    return merged
