"""The libraries' modules that compiles have imported, and so a process with only hits lacks.

A later compile that finds one untouched would have imported the same, given the same inputs.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hotstart._fingerprint.outline import Sight, Sketcher, is_outlined
from hotstart._fingerprint.scopes import globals_of
from hotstart._observer import facts
from hotstart._observer.held_facts import NAMES, Seen, sight_of
from hotstart._observer.inputs import Inputs
from hotstart._observer.memory import Input


class Import(NamedTuple):
    """All that one compile imported."""

    marks: dict[str, str]
    inputs: list[Input]

    def has_left(self, module: str, sights: Mapping[str, Sight]) -> bool:
        return all(self.marks.get(f"{module}.{n}") == each.mark for n, each in sights.items())

    def would_be_the_same(self, memo: dict[str, Any]) -> bool:
        """A path's condition is left for the lookup to check."""
        known = (each for each in self.inputs if each.kind == facts.FACT)
        return all(facts.fact(each.name, memo) == each.seen.decode() for each in known)


_by_module: dict[str, Import] = {}


def inherit(seen: Seen, sketcher: Sketcher, inputs: Inputs) -> Iterator[str]:
    """Gives the modules that are as an earlier compile's import left them, and adds its inputs."""
    memo: dict[str, Any] = {sketcher.classes.name: sketcher}
    are_same: dict[int, bool] = {}
    for scope, sights in seen.items():
        made = _by_module.get(scope)
        if made is None or not made.has_left(scope, sights):
            continue
        if id(made) not in are_same:
            are_same[id(made)] = made.would_be_the_same(memo)
            inputs.inherit(made.inputs if are_same[id(made)] else ())
        if are_same[id(made)]:
            yield scope


def note(
    modules: Mapping[str, object],
    sketcher: Sketcher,
    copies: Mapping[str, Mapping[str, Any]],
    inputs: Iterable[Input],
) -> None:
    """`sketcher` and the `copies` of scopes have what the compile touched as it was before."""
    made = Import({}, list(inputs))
    for place, module in modules.items():
        held = dict(copies.get(place, globals_of(module)))
        for name in (NAMES, *(name for name in held if is_outlined(place, name, held[name]))):
            made.marks[f"{place}.{name}"] = sight_of(place, held, name, sketcher).mark
    _by_module.update(dict.fromkeys(modules, made))
