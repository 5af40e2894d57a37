"""What a compile produced."""

from __future__ import annotations

import os

from hotstart import _native
from hotstart._native import File
from hotstart._settings import seconds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from datetime import timedelta
    from typing import Any, TypeAlias

    from typing_extensions import Buffer

    AnyPath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
    Members: TypeAlias = Mapping[str, Buffer | File | os.PathLike[str] | os.PathLike[bytes]]


class Files:
    """The members of an entry to be, with what only the compile could know.

    A plain mapping does wherever the keywords are not needed.

    Args:
        members: Each name's content as a bytes-like object, or its file as an `os.PathLike` or a
            `File`. Both are read when the entry is published.
        depends_on: Inputs that the compile discovered, such as included headers. The entry is a
            hit only while they have the same content.
        depends_on_absence: Places where the compile found no file. The entry is a hit only while
            there is still none.
        compile_time: What the compile cost, in seconds. The default is the time since the claim,
            or zero for `Cache.put`.
    """

    __slots__ = ("_absent", "_compile_time", "_inputs", "_members")

    def __init__(
        self,
        members: Members,
        *,
        depends_on: Iterable[AnyPath] = (),
        depends_on_absence: Iterable[AnyPath] = (),
        compile_time: float | timedelta | None = None,
    ) -> None:
        if not hasattr(members, "items"):
            raise TypeError(
                "an entry's files must be a mapping of names to bytes or paths, or a "
                f"hotstart.Files, not {type(members).__name__}"
            )
        self._members = [(name, _content(name, value)) for name, value in members.items()]
        self._inputs = encode_paths("depends_on", depends_on)
        self._absent = encode_paths("depends_on_absence", depends_on_absence)
        self._compile_time = None if compile_time is None else seconds("compile_time", compile_time)


def native_files(files: Files | Members) -> _native.Files:
    if not isinstance(files, Files):
        files = Files(files)
    return _native.Files(files._members, files._inputs, files._absent, files._compile_time)


def encode_paths(name: str, paths: Iterable[AnyPath]) -> list[bytes]:
    if isinstance(paths, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a list of paths, not one path: write [{paths!r}]")
    encoded = [os.fsencode(path) for path in paths]
    for path in encoded:
        if b"\0" in path:
            raise _native.UsageError(f"the path {path!r} in {name} contains a null character")
    return encoded


def _content(name: object, value: Any) -> File | memoryview:
    if not isinstance(name, str):
        raise TypeError(f"a member's name must be a str, not {type(name).__name__}: {name!r}")
    if isinstance(value, File):
        return value
    if isinstance(value, os.PathLike):
        return File(value)
    if isinstance(value, str):
        raise TypeError(
            f"member {name!r} is a str, which could be content or a path: "
            "write text.encode() for content, or hotstart.File(path) for a file"
        )
    try:
        view = memoryview(value)
    except TypeError:
        raise TypeError(
            f"member {name!r} must be bytes-like, an os.PathLike or a hotstart.File, "
            f"not {type(value).__name__}"
        ) from None
    if view.format.lstrip("@=<>!") == "O":
        raise TypeError(f"member {name!r} holds the addresses of objects: serialize them first")
    return view
