"""The bytecode of installed modules, with one entry for each package.

A module's member has the digest of its source in front, so an entry needs to be neither complete
nor current. The program's own modules are left out, since their text must stay on this machine.
"""

from __future__ import annotations

import _imp
import atexit
import marshal
import os
import sys
import time
from _frozen_importlib_external import MAGIC_NUMBER
from _thread import allocate_lock

from hotstart import Cache, Entry, Files, Key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType

# Seconds of compiling after which a package is stored, since a server may never exit.
_WORTH_STORING = 1.0
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_COST = "seconds"


class _Package:
    def __init__(self, cache: Cache, directory: str, name: str) -> None:
        releases = f"{name.lower()}-"
        self._cache = cache
        self._key = Key(
            "python.bytecode",
            function=name,  # `ls` shows it, and `why` compares only entries that agree in it.
            releases=sorted(n for n in os.listdir(directory) if n.lower().startswith(releases)),
            python=[sys.version, MAGIC_NUMBER],
            optimize=sys.flags.optimize,
            options=[sys.warnoptions, sys.flags.int_max_str_digits, _has_columns()],
        )
        self._entry = cache.get(self._key)
        self._new: dict[str, bytes] = {}
        self.unstored_time = 0.0

    def find(self, module: str, digest: bytes) -> CodeType | None:
        if self._entry is None or (member := f"{module}.pyc") not in self._entry:
            return None
        stored = self._entry[member]
        return marshal.loads(stored[len(digest) :]) if stored[: len(digest)] == digest else None

    def add(self, module: str, digest: bytes, code: CodeType, seconds: float) -> None:
        self._new[f"{module}.pyc"] = digest + marshal.dumps(code)
        self.unstored_time += seconds

    def store(self) -> None:
        new, self._new = self._new, {}
        seconds, self.unstored_time = self.unstored_time, 0.0
        if not new:
            return
        # Another rank may have been quicker.
        members = _members_of(self._cache.get(self._key))
        if all(members.get(name) == content for name, content in new.items()):
            return
        seconds += float(bytes(members.get(_COST, b"0")))
        members |= {**new, _COST: b"%f" % seconds}
        self._entry = self._cache.put(self._key, Files(members, compile_time=seconds))


def _members_of(entry: Entry | None) -> dict[str, bytes | memoryview]:
    return {} if entry is None else {name: entry[name] for name in entry}


def _has_columns() -> bool:
    return next(iter(_has_columns.__code__.co_positions()))[2] is not None


_packages: dict[tuple[str, str], _Package] = {}
_cache: Cache | None = None
# Never waited for, since imports hold locks of their own, and the cache may import.
_in_use = allocate_lock()


def code_of(module: str, path: str, source: bytes, compile_it: Callable[[], CodeType]) -> CodeType:
    """The code that `compile_it` gives for that source."""
    place = _place_of(path)
    if place is None or not _in_use.acquire(blocking=False):
        return compile_it()
    try:
        digest = Key("python.source", text=source).digest
        package: _Package | None
        try:
            package = _package_at(place)
            code = package.find(module, digest)
        except Exception:  # Such as a bad setting, which whoever needs the cache reports.
            package = code = None
        if code is not None:
            _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
            return code
        start = time.perf_counter()
        code = compile_it()
        if package is not None:
            package.add(module, digest, code, time.perf_counter() - start)
            if package.unstored_time > _WORTH_STORING:
                package.store()
        return code
    finally:
        _in_use.release()


def _place_of(path: str) -> tuple[str, str] | None:
    """Where its package is installed, and its name. Modules that are in none share one."""
    for marker in ("/site-packages/", "/dist-packages/"):
        before, found, rest = path.rpartition(marker)
        if found:
            return before + found, rest.partition("/")[0] if "/" in rest else "modules"
    return (_STANDARD_LIBRARY, "standard") if path.startswith(f"{_STANDARD_LIBRARY}/") else None


def _package_at(place: tuple[str, str]) -> _Package:
    global _cache
    if place not in _packages:
        # A warning would import `logging`, which may need the very module that is being compiled.
        _cache = _cache or Cache(memory_size=0, log="off").for_adapter("python")
        _packages[place] = _Package(_cache, *place)
    return _packages[place]


@atexit.register
def _store_all() -> None:
    if _in_use.acquire(blocking=False):  # For good, since nothing later could be stored.
        for package in _packages.values():
            package.store()
