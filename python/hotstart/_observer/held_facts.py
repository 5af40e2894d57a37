"""The facts about what libraries hold: how they are named, and what they are in this process.

A scope is `module` or `module:Class`. Each has a fact for the values of some of its names. One more
fact, for all of a compile's scopes, says which of the equal objects in those values are the same.
After its first line, a fact's name has the digests, so that its value can say what differs.

Values count as they really are. One that an earlier compile has changed differs where that compile
was a hit, and nothing shows that the change made no difference.
"""

import contextlib
import importlib
import sys
from collections.abc import Container, Iterator, Mapping
from types import ModuleType
from typing import Any

from hotstart._fingerprint.aliases import Aliases
from hotstart._fingerprint.contents import PLAIN
from hotstart._fingerprint.libraries import is_standard
from hotstart._fingerprint.outline import Sight, Sketcher, is_outlined
from hotstart._fingerprint.scopes import globals_of
from hotstart._fingerprint.shapes import Classes

NAMES = "*"
"""In place of a name: which names there are. Code may ask for one that is not there."""
HOLDS = "as stored"

Seen = Mapping[str, Mapping[str, Sight]]
"""By scope and name."""

_SHARED = "what is shared among a library's equal objects"
_ABSENT = "\0absent"
_NEEDED = "-"  # In place of what holds until the module is imported.


def names_of_facts(seen: Seen, as_imported: Container[str], classes: Classes) -> Iterator[str]:
    """The scopes in `as_imported` are as the compile's own import would leave them."""
    aliases, lines = Aliases(), []
    positions = {module: n for n, module in enumerate(list(sys.modules), 1)}
    for scope in sorted(seen, key=lambda s: (s in as_imported and positions.get(_home(s), 1), s)):
        sights = dict(sorted(seen[scope].items()))
        until = aliases.digest() if scope in as_imported else _NEEDED
        digests = " ".join(f"{name}={sight.digest}" for name, sight in sights.items())
        yield f"what {scope} holds\n{classes.name}\n{scope} {until != _NEEDED or _NEEDED} {digests}"
        if objects := [name for name, sight in sights.items() if type(sight.value) not in PLAIN]:
            lines.append(f"{scope} {until} {' '.join(objects)}")
            for name in objects:
                aliases.add(sights[name])
    if lines:
        yield "\n".join((_SHARED, classes.name, *lines, aliases.digest()))


def fact(name: str, memo: dict[str, Any]) -> str | None:
    """Modules hold much in common, which `memo` keeps for the next fact."""
    title, _, rest = name.partition("\n")
    classes, *lines = rest.split("\n")
    if classes not in Classes.__members__:
        return None
    if classes not in memo:
        memo[classes] = Sketcher(Classes[classes])
    if title == _SHARED:
        return _shared([line.split() for line in lines[:-1]], lines[-1], memo[classes])
    scope, until, *rows = lines[0].split()
    if not _is_loaded(scope, until):
        return "not imported" if until == _NEEDED else HOLDS
    namespace = namespace_of(scope)
    for each, _, digest in (row.partition("=") for row in rows):
        if sight_of(scope, namespace, each, memo[classes]).digest != digest:
            return "other names" if each == NAMES else f"another {each}"
    return HOLDS


def sight_of(scope: str, namespace: Mapping[str, Any], name: str, sketcher: Sketcher) -> Sight:
    if name != NAMES:
        return sketcher(scope, name, namespace.get(name, _ABSENT))
    if "__getattr__" in namespace and is_standard(_home(scope)):  # It adds those that are used.
        return sketcher(scope, name, _ABSENT)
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


def _shared(rows: list[list[str]], expected: str, sketcher: Sketcher) -> str:
    """Modules that are not imported yet must be the last. The first has the digest up to there."""
    aliases = Aliases()
    for n, (scope, until, *names) in enumerate(rows):
        if not _is_loaded(scope, until):
            expected = "" if any(_is_loaded(*row[:2]) for row in rows[n:]) else until
            break
        namespace = namespace_of(scope)
        for name in names:
            aliases.add(sight_of(scope, namespace, name, sketcher))
    return HOLDS if aliases.digest() == expected else "otherwise"


def _home(scope: str) -> str:
    return scope.partition(":")[0]


def _is_loaded(scope: str, until: str) -> bool:
    """A standard module may have been loaded only for the miss, or for an earlier one."""
    home = _home(scope)
    if until == _NEEDED and home not in sys.modules and is_standard(home):
        with contextlib.suppress(ImportError):
            importlib.import_module(home)
    return home in sys.modules
