"""What a compile produced."""

from __future__ import annotations

import os

from hotstart import _native
from hotstart._native import File
from hotstart._settings import seconds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from datetime import timedelta
    from typing import Any, TypeAlias

    from typing_extensions import Buffer

    AnyPath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
    Comparison: TypeAlias = Callable[[str, bytes, bytes], object]
    Members: TypeAlias = Mapping[str, Buffer | File | os.PathLike[str] | os.PathLike[bytes]]


class Files:
    """The members of an entry to be, with what only the compile could know.

    A plain mapping does wherever the keywords are not needed. Each `depends_on` is a condition: a
    key keeps a variant for each set of them, and a lookup gives the latest whose conditions hold.

    Args:
        members: Each name's content as a bytes-like object, or its file as an `os.PathLike` or a
            `File`. Both are read when the entry is published.
        depends_on: Files that the compile read, such as included headers.
        depends_on_absence: Places where the compile found no file.
        depends_on_listings: Directories whose names it listed.
        depends_on_status: Paths of which it asked only what is there, and how large.
        depends_on_variables: Environment variables that it read.
        depends_on_values: Texts by their names, which a lookup's `values` must have too.
        depends_on_checks: Texts by their names, such as a guard's expression, that tell this
            variant from the key's others. Only a lookup's `check` can say whether they hold.
        compile_time: What the compile cost, in seconds. The default is the time since the claim,
            or zero for `Cache.put`.
        compare_with: For output that is not reproducible. An audit calls it with the name, the
            stored content and the fresh one of each member that differs, and it says whether they
            mean the same. An absent member is empty.
    """

    __slots__ = ("_comparison", "_compile_time", "_conditions", "_members")

    def __init__(
        self,
        members: Members,
        *,
        depends_on: Iterable[AnyPath] = (),
        depends_on_absence: Iterable[AnyPath] = (),
        depends_on_listings: Iterable[AnyPath] = (),
        depends_on_status: Iterable[AnyPath] = (),
        depends_on_variables: Iterable[str] = (),
        depends_on_values: Mapping[str, str] | None = None,
        depends_on_checks: Mapping[str, str] | None = None,
        compile_time: float | timedelta | None = None,
        compare_with: Comparison | None = None,
    ) -> None:
        if not hasattr(members, "items"):
            raise TypeError(
                "an entry's files must be a mapping of names to bytes or paths, or a "
                f"hotstart.Files, not {type(members).__name__}"
            )
        self._members = [(name, _content(name, value)) for name, value in members.items()]
        names = {
            "depends_on": depends_on,
            "depends_on_absence": depends_on_absence,
            "depends_on_listings": depends_on_listings,
            "depends_on_status": depends_on_status,
            "depends_on_variables": depends_on_variables,
        }
        texts = {"depends_on_values": depends_on_values, "depends_on_checks": depends_on_checks}
        self._conditions = [
            *((kind, name, b"") for kind in names for name in encode_paths(kind, names[kind])),
            *((kind, *pair) for kind in texts for pair in encode_texts(kind, texts[kind])),
        ]
        self._compile_time = None if compile_time is None else seconds("compile_time", compile_time)
        if compare_with is not None and not callable(compare_with):
            raise TypeError(f"compare_with must be a function, not {type(compare_with).__name__}")
        self._comparison = compare_with


def native_files(files: Files | Members) -> _native.Files:
    if not isinstance(files, Files):
        files = Files(files)
    return _native.Files(files._members, files._conditions, files._compile_time, files._comparison)


def encode_paths(name: str, paths: Iterable[AnyPath]) -> list[bytes]:
    if isinstance(paths, str | bytes | os.PathLike):
        what = "name" if name.endswith("variables") else "path"
        raise TypeError(f"{name} must be a list of {what}s, not one {what}: write [{paths!r}]")
    encoded = [os.fsencode(path) for path in paths]
    for path in encoded:
        if b"\0" in path:
            raise _native.UsageError(f"the path {path!r} in {name} contains a null character")
    return encoded


def encode_texts(name: str, texts: Mapping[str, str] | None) -> list[tuple[bytes, bytes]]:
    if texts is None:
        return []
    if not hasattr(texts, "items") or not all(
        isinstance(part, str) for pair in texts.items() for part in pair
    ):
        raise TypeError(f"{name} must be a mapping of names to texts, each a str")
    return [
        (key.encode(errors="surrogatepass"), text.encode(errors="surrogatepass"))
        for key, text in texts.items()
    ]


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
