"""What a library holds in memory and a compile reads there, as facts.

It may be a setting, a variable that the library read when it was imported, or a function that the
program has replaced. There is one fact for each module or class, which lists the names in it that
the compile's code mentions.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from hotstart._fingerprint.bytecode import summarize
from hotstart._fingerprint.libraries import is_installed
from hotstart._fingerprint.outline import Outline, Sketcher, is_outlined, namespaces, outline
from hotstart._fingerprint.scopes import globals_of

FACT = re.compile(r"what (\S+) holds as ([^(]*)(?: \(or once imported: (\w+)\))?")
_ABSENT = "absent"
# In place of a name: which names there are. Code may ask for one that is not there.
_NAMES = "*"

# What compiles have changed: by place, the digest before the first and after the last of them. A
# hit changes nothing, so a value that is still as they left it counts as the one that they found.
_left: dict[str, tuple[str, str]] = {}
# The modules that compiles have imported, as they left them.
_imported: Outline = {}


def fact(match: re.Match[str], memo: dict[str, Any]) -> str | None:
    """For a match of FACT. Modules hold much in common, which `memo` keeps for the next fact."""
    scope, names, once_imported = match.groups()
    if scope.partition(":")[0] not in sys.modules:
        return once_imported
    if __name__ not in memo:
        memo[__name__] = Sketcher()
    namespace, sketch = _namespace(scope), memo[__name__]
    now = {name: _digest_of(scope, namespace, name, sketch) for name in names.split(", ")}
    return _together(scope, now)


class Held:
    """For one compile. Make it as that begins."""

    def __init__(self, counts: Callable[[str], bool]) -> None:
        self._counts = counts
        self._modules = set(sys.modules)
        self._at_first_sight = Sketcher()
        # By scope, which is `module` or `module:Class`: a copy, and its digests, from first sight.
        self._copies: dict[str, dict[str, Any]] = {}
        self._seen: dict[str, dict[str, str]] = {}

    def note(self, code: CodeType, namespace: Mapping[str, Any], *, is_unkeyed: bool) -> None:
        """Call it before that code runs. `is_unkeyed` has its module count, if no library's too."""
        module = sys.modules.get(str(namespace.get("__name__")))
        outermost = code.co_qualname.partition(".")[0]
        holders: list[Any] = [module, *filter(None, map(sys.modules.get, code.co_names))]
        visited = set(map(id, holders))
        mentioned = {*code.co_names, *(each for each in code.co_consts if type(each) is str)}
        for holder in holders:
            held = namespace if holder is module else _vars(holder)
            names = held.keys() & {*mentioned, outermost if holder is module else ""}
            for value in map(held.get, names):
                if issubclass(type(value), ModuleType | type) and id(value) not in visited:
                    visited.add(id(value))
                    holders.append(value)
            # It reads by computed names, or a module of another class does that for it.
            reflective = ("globals",) if holder is module else ("getattr", "vars", "__dict__")
            is_plain = type(holder) is ModuleType or issubclass(type(holder), type)
            if not is_plain or any(name in code.co_names for name in reflective):
                names |= _data_in(held)
            if scope := self._scope_of(holder, even_if_own=is_unkeyed and holder is module):
                self._note_names(scope, held, names)
            # A class also counts as a whole, for the methods that read it through `self`.
            home = sys.modules.get(holder.__module__) if issubclass(type(holder), type) else None
            if scope := self._scope_of(home):
                self._note_names(scope, _vars(home), _vars(home).keys() & {holder.__name__})
        if any(self._scope_of(each) for each in holders[1:] if not issubclass(type(each), type)):
            for use in summarize(code).uses:
                value = namespace.get(use.name) if use.is_global else None
                for name in use.attributes:
                    value = globals_of(value).get(name)
                if issubclass(type(value), ModuleType):
                    self._note_data(value)

    def facts(self) -> Iterator[tuple[str, str]]:
        """Their names and values, once the compile has ended."""
        sketch = Sketcher()
        for scope, seen in sorted(self._seen.items()):
            value = _together(scope, seen)
            name = f"what {scope} holds as {', '.join(sorted(seen))}"
            is_as_imported = scope.partition(":")[0] not in self._modules or all(
                _imported.get(_place(scope, each)) == digest for each, digest in seen.items()
            )
            yield f"{name} (or once imported: {value})" if is_as_imported else name, value
            namespace = _namespace(scope)
            for each, digest in seen.items():
                if (now := _digest_of(scope, namespace, each, sketch)) != digest:
                    place = _place(scope, each)
                    _left[place] = _as_found(place, digest), now
                    if _imported.get(place) == digest:
                        _imported[place] = now
        new = list(filter(self._scope_of, map(sys.modules.get, sys.modules.keys() - self._modules)))
        _imported.update(outline(new))
        for place, held in (row for module in new for row in namespaces(module)):
            for each in (_NAMES, *(name for name, value in held.items() if type(value) is object)):
                _imported[_place(place, each)] = _digest_of(place, held, each, sketch)

    def _scope_of(self, holder: Any, *, even_if_own: bool = False) -> str | None:
        """None unless it is an installed library's, and can be found again."""
        is_class = issubclass(type(holder), type)
        if not (is_class or issubclass(type(holder), ModuleType)):
            return None
        module = str(holder.__module__ if is_class else _vars(holder).get("__name__"))
        namespace = _namespace(module)
        is_loading = getattr(namespace.get("__spec__"), "_initializing", False)
        if is_loading or not (self._counts(module) and (even_if_own or is_installed(namespace))):
            return None
        return f"{module}:{holder.__qualname__}" if is_class else module

    def _note_names(self, scope: str, held: Mapping[str, Any], names: Iterable[str]) -> None:
        if scope not in self._copies:
            self._copies[scope], self._seen[scope] = dict(_namespace(scope)), {}
        copy, seen = self._copies[scope], self._seen[scope]
        sketch = self._at_first_sight
        for name in (_NAMES, *filter(str.isidentifier, names)):
            value = held.get(name)
            if name not in seen and is_outlined(scope, name, value):
                met = len(sketch.modules)
                seen[name] = _digest_of(scope, copy, name, sketch)
                for module in sketch.modules[met:]:
                    if module is not value:
                        self._note_data(module)

    def _note_data(self, module: object) -> None:
        """Of one that is passed or kept as a value, so that any code may read it."""
        if scope := self._scope_of(module):
            self._note_names(scope, held := globals_of(module), _data_in(held))


def _namespace(scope: str) -> Mapping[str, Any]:
    module, _, path = scope.partition(":")
    holder: object = sys.modules.get(module)
    for name in filter(None, path.split(".")):
        holder = _vars(holder).get(name)
    return _vars(holder)


def _vars(holder: object) -> Mapping[str, Any]:
    return vars(holder) if issubclass(type(holder), type) else globals_of(holder)


def _data_in(namespace: Mapping[str, Any]) -> set[str]:
    return {name for name, value in list(namespace.items()) if not callable(value)}


def _digest_of(scope: str, namespace: Mapping[str, Any], name: str, sketch: Sketcher) -> str:
    if name == _NAMES:
        rows = [row for row in list(namespace.items()) if is_outlined(scope, *row)]
        names = sorted(each for each, value in rows if not issubclass(type(value), ModuleType))
        return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
    if name not in namespace:
        return _ABSENT
    if type(value := namespace[name]) is object:  # A sentinel has nothing but its names.
        return " ".join(sorted(each for each, held in list(namespace.items()) if held is value))
    return sketch(scope, name, value)


def _place(scope: str, name: str) -> str:
    return f"{scope.replace(':', '.')}.{name}"


def _as_found(place: str, digest: str) -> str:
    before, after = _left.get(place, (digest, digest))
    return before if digest == after else digest


def _together(scope: str, digests: Mapping[str, str]) -> str:
    found = (_as_found(_place(scope, name), digests[name]) for name in sorted(digests))
    return hashlib.sha256(" ".join(found).encode()).hexdigest()[:32]
