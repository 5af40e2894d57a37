"""The facts about what libraries hold: how they are named, and what they are in this process.

A scope is `module` or `module:Class`. Each has a fact for the values of some of its names. One more
fact, for all of a compile's scopes, says which of the equal objects in those values are the same.
"""

import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

from hotstart._fingerprint.aliases import Aliases
from hotstart._fingerprint.contents import PLAIN
from hotstart._fingerprint.outline import Sight, Sketcher, is_outlined, namespaces
from hotstart._fingerprint.scopes import globals_of
from hotstart._fingerprint.shapes import Classes

NAMES = "*"
"""In place of a name: which names there are. Code may ask for one that is not there."""

Seen = Mapping[str, Mapping[str, Sight]]
"""By scope and name."""

_SCOPE = re.compile(r"(\S+) holds as ([^(]*)(?: \(or once imported: (\w+)\))?")
_SHARED = "what is shared among a library's equal objects\n"
_WITH_SUBCLASSES = ", with subclasses"
_ABSENT = "\0absent"

# What compiles have changed: by place, the value before the first of them, and its mark after the
# last. A hit changes nothing, so a value that is as they left it counts as the one that they found.
_left: dict[str, tuple[Sight, str]] = {}
# The marks of the modules that compiles have imported, as they left them.
_imported: dict[str, str] = {}


def fact(name: str, memo: dict[str, Any]) -> str | None:
    """Modules hold much in common, which `memo` keeps for the next fact."""
    classes = Classes.SUBCLASSES if name.endswith(_WITH_SUBCLASSES) else Classes.MEMBERS
    if classes.name not in memo:
        memo[classes.name] = Sketcher(classes)
    name, sketcher = name.removesuffix(_WITH_SUBCLASSES), memo[classes.name]
    if name.startswith(_SHARED):
        return _shared(name.removeprefix(_SHARED), sketcher)
    if not (match := _SCOPE.fullmatch(name.removeprefix("what "))):
        return None
    scope, names, once_imported = match.groups()
    return _together(_now(scope, names, sketcher)) if _is_loaded(scope) else once_imported


def facts_of(seen: Seen, new: Iterable[str], classes: Classes) -> Iterator[tuple[str, str]]:
    """Their names and values, for a compile that saw those and imported the `new` modules."""
    aliases, clauses = Aliases(), []
    end = _WITH_SUBCLASSES if classes is Classes.SUBCLASSES else ""
    for scope, is_as_imported in _in_order_of_import(seen, set(new)):
        found = {name: _as_found(scope, name, seen[scope][name]) for name in sorted(seen[scope])}
        value = _together(found.values())
        yield f"what {_clause(scope, found, is_as_imported and value)}{end}", value
        if objects := {n: each for n, each in found.items() if type(each.value) not in PLAIN}:
            clauses.append(_clause(scope, objects, is_as_imported and aliases.digest()))
            for each in objects.values():
                aliases.add(each)
    if clauses:
        yield f"{_SHARED}{'; '.join(clauses)}; {aliases.digest()}{end}", "as stored"


def note_changes(seen: Seen, imported: Iterable[object], classes: Classes) -> None:
    """Call it when a compile has ended, and after `facts_of`."""
    sketcher = Sketcher(classes)
    for scope, sights in seen.items():
        for name, before in sights.items():
            now = sight_of(scope, namespace_of(scope), name, sketcher)
            if now.digest != before.digest:
                place = _place(scope, name)
                _left[place] = _as_found(scope, name, before), now.mark
                if _imported.get(place) == before.mark:
                    _imported[place] = now.mark
    for place, held in (row for module in imported for row in namespaces(module)):
        for name in (NAMES, *(name for name in list(held) if is_outlined(place, name, held[name]))):
            _imported[_place(place, name)] = sight_of(place, held, name, sketcher).mark


def sight_of(scope: str, namespace: Mapping[str, Any], name: str, sketcher: Sketcher) -> Sight:
    if name != NAMES:
        return sketcher(scope, name, namespace.get(name, _ABSENT))
    rows = [row for row in list(namespace.items()) if is_outlined(scope, *row)]
    names = sorted(each for each, value in rows if not issubclass(type(value), ModuleType))
    return sketcher(scope, name, ascii(names))


def namespace_of(scope: str) -> Mapping[str, Any]:
    module, _, path = scope.partition(":")
    holder: object = sys.modules.get(module)
    for name in filter(None, path.split(".")):
        holder = names_in(holder).get(name)
    return names_in(holder)


def names_in(holder: object) -> Mapping[str, Any]:
    return vars(holder) if issubclass(type(holder), type) else globals_of(holder)


def _in_order_of_import(seen: Seen, new: set[str]) -> list[tuple[str, bool]]:
    """With each, whether it is as a compile's import left it. Those come last."""
    positions = {module: n for n, module in enumerate(list(sys.modules))}
    rows = []
    for scope, sights in seen.items():
        module = scope.partition(":")[0]
        is_as_imported = module in new or all(
            (place := _place(scope, name)) in _imported and _imported[place] == sight.mark
            for name, sight in sights.items()
        )
        rows.append((is_as_imported, is_as_imported and positions.get(module, 0), scope))
    return [(scope, is_as_imported) for is_as_imported, _, scope in sorted(rows)]


def _clause(scope: str, names: Iterable[str], once_imported: str | bool) -> str:
    text = f"{scope} holds as {', '.join(names)}"
    return f"{text} (or once imported: {once_imported})" if once_imported else text


def _shared(text: str, sketcher: Sketcher) -> str | None:
    """Modules that are not imported yet must be the last. The first has the digest up to there."""
    *clauses, expected = text.split("; ")
    rows = [match.groups() for match in map(_SCOPE.fullmatch, clauses) if match]
    aliases = Aliases()
    for n, (scope, names, once_imported) in enumerate(rows):
        if not _is_loaded(scope):
            is_rest_to_come = not any(_is_loaded(row[0]) for row in rows[n:])
            expected = once_imported if is_rest_to_come else ""
            break
        for sight in _now(scope, names, sketcher):
            aliases.add(sight)
    return "as stored" if aliases.digest() == expected else "otherwise"


def _is_loaded(scope: str) -> bool:
    return scope.partition(":")[0] in sys.modules


def _now(scope: str, names: str, sketcher: Sketcher) -> Iterator[Sight]:
    namespace = namespace_of(scope)
    for name in names.split(", "):
        yield _as_found(scope, name, sight_of(scope, namespace, name, sketcher))


def _place(scope: str, name: str) -> str:
    return f"{scope.replace(':', '.')}.{name}"


def _as_found(scope: str, name: str, sight: Sight) -> Sight:
    left = _left.get(_place(scope, name))
    return left[0] if left and left[1] == sight.mark else sight


def _together(sights: Iterable[Sight]) -> str:
    return hashlib.sha256(" ".join(each.digest for each in sights).encode()).hexdigest()[:32]
