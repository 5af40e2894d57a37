"""A function's result as the members of an entry, and back.

One more member, the manifest, records the types in JSON: `"bytes"` for a lone value, or a map of
each file's name to its type. An entry without one was returned as `Files`, and comes back as is.
"""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import PosixPath
from typing import Any, Protocol

from hotstart import Entry, File, Files
from hotstart._native import keep_alive

_MANIFEST = ".hotstart-result"
_VALUE = "result"


class Serializer(Protocol):
    """Turns a result into bytes, text or a map of files, and back."""

    def dumps(self, result: Any, /) -> Any: ...
    def loads(self, stored: Any, /) -> Any: ...


class _MemberPath(PosixPath):
    """A member's path, which stays valid because it holds the entry."""

    member: tuple[Entry, str]

    def __hotstart_key__(self) -> object:
        """Each store has the member at a path of its own."""
        return getattr(self, "member", str(self))


def _path(entry: Entry, name: str) -> _MemberPath:
    path = _MemberPath(entry.path(name))
    path.member = entry, name
    return path


def _file(entry: Entry, name: str) -> File:
    file = File(entry.path(name))
    keep_alive(file, entry)
    return file


_READERS: dict[str, Callable[[Entry, str], object]] = {
    "NoneType": lambda entry, name: None,
    "str": lambda entry, name: str(entry[name], errors="surrogatepass"),
    "bytes": lambda entry, name: bytes(entry[name]),
    "bytearray": lambda entry, name: bytearray(entry[name]),
    "memoryview": lambda entry, name: entry[name],
    "Path": _path,
    "File": _file,
}


def to_files(result: Any, source: str, serializer: Serializer | None) -> Files:
    """Raises TypeError, naming `source`, for a result that would not come back as it is."""
    if isinstance(result, Files):
        return result
    manifest: object = type(result).__name__
    members: dict[str, Any]
    if result is None:
        members = {}
    elif type(result) is str:
        members = {_VALUE: result.encode(errors="surrogatepass")}
    elif _is_bytes(result):
        members = {_VALUE: result}
    elif isinstance(result, Mapping):
        members = dict(result)
        manifest = {name: _member_type(name, value, source) for name, value in members.items()}
    else:
        raise _refusal(source, f"a value of type {type(result).__name__}")

    def same(name: str, *contents: bytes) -> bool:
        """Equal values may serialize differently, as sets do."""
        if serializer is None or name != _VALUE or type(result) not in (str, bytes):
            return False
        texts = (each.decode(errors="surrogatepass") for each in contents)
        try:
            stored, fresh = map(serializer.loads, texts if type(result) is str else contents)
            return bool(stored == fresh)
        except Exception:
            return False

    return Files({**members, _MANIFEST: json.dumps(manifest).encode()}, compare_with=same)


def from_entry(entry: Entry) -> object:
    if _MANIFEST not in entry:
        return entry
    manifest = json.loads(entry.text(_MANIFEST))
    if isinstance(manifest, str):
        return _READERS[manifest](entry, _VALUE)
    return {name: _READERS[kind](entry, name) for name, kind in manifest.items()}


def _is_bytes(value: object) -> bool:
    if isinstance(value, memoryview):
        return (value.format, value.ndim) == ("B", 1)
    return type(value) in (bytes, bytearray)


def _member_type(name: object, value: object, source: str) -> str:
    if type(name) is not str or name == _MANIFEST:
        raise _refusal(source, f"a map with the key {name!r}")
    if isinstance(value, File):
        return "File"
    if isinstance(value, os.PathLike):
        return "Path"
    if _is_bytes(value):
        return type(value).__name__
    raise _refusal(source, f"a map whose {name!r} is of type {type(value).__name__}")


def _refusal(source: str, what: str) -> TypeError:
    return TypeError(
        f"{source} returned {what}, which cannot be stored as it is. Return None, bytes, text or "
        "a map of names to bytes and pathlib.Paths, or give jit_cache a serializer= that does"
    )
