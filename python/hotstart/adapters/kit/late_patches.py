"""What a program changed in a compiler before Hotstart was there to see its modules imported.

Those modules are outlined as they are found, and compared with the outline that a new interpreter
gives for them. What differs goes into the key, so a reference that is missing or out of date costs
only the sharing with processes that had Hotstart from their start.
"""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from types import ModuleType

import hotstart
from hotstart._fingerprint.outline import Outline, outline
from hotstart.adapters.kit.code import library_named
from hotstart.adapters.kit.process import shared_cache

# No other variable reaches the new interpreter, so a constant that one has set counts as changed.
_PASSED_ON = ("HOME", "LD_LIBRARY_PATH", "LD_PRELOAD", "PATH", "PYTHONHOME", "TMPDIR")
_PATIENCE = 300


class EarlierModules:
    """Some modules of one package, as they were when Hotstart first saw them."""

    def __init__(self, package: str, names: list[str]) -> None:
        self._package = package
        self._names = names
        # The package's other modules register things in these.
        self._imports = [name for name in list(sys.modules) if name.partition(".")[0] == package]
        self._outline = _outline(names)

    @functools.cached_property
    def changes(self) -> Outline:
        reference = self._reference()
        found = {place: self._outline.get(place, "") for place in self._outline.keys() | reference}
        return {
            place: found[place] for place in sorted(found) if found[place] != reference.get(place)
        }

    def _reference(self) -> Outline:
        key = hotstart.Key(
            f"{self._package}.originals",
            library=library_named(self._package) or sys.modules[self._package].__version__,
            python=sys.implementation.cache_tag,
            imports=sorted(self._imports),
        )
        # It is no compile, and so no miss under `require_hit`.
        if entry := shared_cache().get(key):
            return dict(json.loads(bytes(entry["outline"])))
        # In a frozen or embedded Python it is the program itself.
        if not os.path.basename(sys.executable or "").startswith("python"):
            return {}
        variables = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        try:
            text = subprocess.run(
                [sys.executable, "-c", f"import {__name__} as it; it.main()"],
                input=json.dumps([self._imports, self._names]).encode(),
                env=variables
                | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "HOTSTART_DISABLE": "1"},
                capture_output=True,
                check=True,
                timeout=_PATIENCE,
            ).stdout.splitlines()[-1]
        except (OSError, subprocess.SubprocessError):
            return {}
        shared_cache().put(key, {"outline": text})
        return dict(json.loads(text))


def main() -> None:
    """The new interpreter."""
    imports, names = json.load(sys.stdin)
    for name in imports:
        try:
            __import__(name)
        except Exception:  # Such as a module that the package generates.
            continue
    print("\n" + json.dumps(_outline(names)))


def _outline(names: Iterable[str]) -> Outline:
    # A module of another class holds settings, which are in the key as such.
    modules = (each for each in map(sys.modules.get, names) if type(each) is ModuleType)
    return outline(modules)
