"""What a compile does to its callees, which a hit must do too.

A compile leaves each callee with an overload: one that has its caller's options and the constants
of that moment, that is in `signatures`, and that serves later calls from Python. An entry lists
these with their keys. After a hit they are *due*, and are loaded when someone first looks at the
callee, so a hit costs one entry however deep its calls go.
"""

import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from hotstart.adapters._numba.known import Known, hold

# In a dispatcher's __dict__, so that they live no longer than it does.
_NOTES, _SET_ASIDE = "_hotstart_notes", "_hotstart_overloads"


@dataclass
class Calls:
    """All that one compile asked of other functions, at any depth, in order."""

    overloads: dict[tuple[weakref.ref[Any], Any], None] = field(default_factory=dict)
    """Each dispatcher, with the types of the arguments."""
    loops: list[tuple[Callable[[], Any], Any, Any]] = field(default_factory=list)
    """Each ufunc that got a new loop, with its types and the flags of that moment."""

    def include(self, other: "Calls") -> None:
        self.overloads |= other.overloads
        self.loops += [loop for loop in other.loops if loop not in self.loops]


@dataclass
class Note:
    """How one overload of a dispatcher came to be."""

    return_type: Any
    flags: Any
    fields: dict[str, object] | None = None
    """Those of its entry's key, if it has one."""
    known: dict[int, Callable[[], Any]] = field(default_factory=dict)
    calls: Calls = field(default_factory=Calls)
    is_due: bool = False

    def known_values(self) -> dict[int, Any]:
        """It is empty if any of them is gone."""
        values = {number: reference() for number, reference in self.known.items()}
        return {} if any(value is None for value in values.values()) else values


def notes_of(dispatcher: Any) -> dict[Any, Note]:
    notes: dict[Any, Note] = vars(dispatcher).setdefault(_NOTES, {})
    return notes


def overloads_of(unit: Any) -> Any:
    """Those that it has, without loading those that are due."""
    return vars(unit).get("overloads", vars(unit).get(_SET_ASIDE, {}))


def pack_calls(calls: Calls, known: Known) -> bytes:
    """Leaves out the functions that only this process has, such as one made by an overload."""

    def rows() -> Iterator[tuple[Any, ...]]:
        for reference, args in calls.overloads:
            if known.number_of(callee := reference()) is not None:
                note = notes_of(callee)[args]
                yield callee, args, note.return_type, note.flags, note.fields, note.known_values()
        for ufunc, types, flags in calls.loops:
            if known.number_of(ufunc()) is not None:
                yield ufunc(), types, flags

    def packed(rows: Iterable[object]) -> bytes | None:
        try:
            return known.dumps(list(rows), copies_code=False)
        except pickle.PicklingError:
            return None

    return packed(rows()) or known.dumps([row for row in rows() if packed([row])])


class DueOverloads:
    """Stands in the class for the `overloads` of each dispatcher that has some due."""

    def __init__(self, numba: Any, load: Callable[[Any, Any, Note], None]) -> None:
        self._numba = numba
        self._load = load
        self._waiting: weakref.WeakSet[Any] = weakref.WeakSet()

    def __get__(self, dispatcher: Any, owner: type) -> Any:
        if dispatcher is None:
            return self
        with self._numba.core.compiler_lock.global_compiler_lock:
            if self._restore(dispatcher):
                for args, note in list(notes_of(dispatcher).items()):
                    if note.is_due:
                        note.is_due = False
                        self._load(dispatcher, args, note)
        try:
            return vars(dispatcher)["overloads"]
        except KeyError:
            raise AttributeError("overloads") from None

    def expect(self, rows: list[tuple[Any, ...]]) -> Calls:
        """Takes what `pack_calls` made."""
        calls = Calls()
        for callee, types, *rest in rows:
            if len(rest) == 1:
                calls.loops.append((hold(callee), types, rest[0]))
                self._add_loop(callee, types, *rest)
                continue
            return_type, flags, fields, values = rest
            notes = notes_of(callee)
            if types not in notes and types not in overloads_of(callee) and callee._can_compile:
                known = {number: hold(value) for number, value in values.items()}
                notes[types] = Note(return_type, flags, fields, known, is_due=True)
                if "overloads" in vars(callee):
                    vars(callee)[_SET_ASIDE] = vars(callee).pop("overloads")
                    self._waiting.add(callee)
            if types in notes:
                calls.overloads[weakref.ref(callee), types] = None
        return calls

    def forget(self) -> None:
        for dispatcher in list(self._waiting):
            self._restore(dispatcher)

    def _restore(self, dispatcher: Any) -> bool:
        if _SET_ASIDE not in vars(dispatcher):
            return False
        dispatcher.overloads = vars(dispatcher).pop(_SET_ASIDE)
        self._waiting.discard(dispatcher)
        return True

    def _add_loop(self, ufunc: Any, types: Any, flags: Any) -> None:
        """At once, since NumPy chooses among a ufunc's loops without asking Python."""
        if not ufunc._frozen and ufunc.find_ewise_function(types)[0] is None:
            with self._numba.core.targetconfig.ConfigStack().enter(flags):
                ufunc._compile_for_argtys(types)
