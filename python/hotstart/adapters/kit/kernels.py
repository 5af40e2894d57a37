"""Compiles of CUDA or C++ in this process, whose headers are found by a search of the source."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import hotstart
from hotstart import _native
from hotstart.adapters.kit.audits import ELF, same_binary

NVRTC_VARIABLES = ("NVRTC", "NV_NVVM_", "NVVM_")
_PLACES = re.compile(rb"(?m)^\s*\.file\s.*|(?<=_INTERNAL_)\w{8}|(?<=_GLOBAL__N__)\w{8}")
_INSTALLED = re.compile(r"^-I/.*/(site-packages|dist-packages)/|^-I/(usr/local|opt)/cuda[-\d.]*/")
_DIRECTIVE = re.compile(rb"#|%:|\?\?=")
_SPANS_LINES = re.compile(rb'/\*(?!.*\*/)|R"|\\\s*$')


class Source(NamedTuple):
    text: str | bytes
    file: str
    """What the compiler takes for the file that holds the text."""
    options: tuple[str, ...] = ()
    headers: tuple[tuple[str, str], ...] = ()
    """The names and texts of those in memory."""
    variables: tuple[str, ...] = ()
    """The starts of the names of those that steer the compiler."""


class Kernel(NamedTuple):
    entry: hotstart.Entry
    is_storable: bool


class _Headers(NamedTuple):
    digest: bytes
    paths: list[bytes]
    states: object
    question: str


_known: dict[tuple[str, Source], _Headers | None] = {}


def get_or_compile(
    cache: hotstart.Cache,
    name: str,
    source: Source,
    compile: Callable[[], Mapping[str, bytes]],
    /,
    *,
    audit: bool | None = None,
    accepts: Callable[[str], bool] = lambda _: False,
    **fields: Any,
) -> Kernel:
    """`name` and `fields` are the key's, beside the source.

    `accepts` says whether the compiler takes another text, with the same options. Without it,
    nothing is stored if a macro could change a header's name.
    See "Kernel headers" in docs/concepts/compiler-inputs.md.
    """

    def doubt(question: str) -> str:
        is_settled = not question or accepts(question)
        return "" if is_settled else "a macro of the compiler's own may be part of a header's name"

    folders = [option for option in source.options if option.startswith("-I")]
    is_installed = folders and all(map(_INSTALLED.search, folders)) and not source.headers
    # Hundreds of kernels include the same thousand headers, which are checked once for them all.
    headers = None
    if is_installed and (directives := _directives(source)):
        question = (name.partition(".")[0] + ".headers", directives)
        if question not in _known:
            _known[question] = _headers_of(cache, *question)
        headers = _known[question]
    if headers is None:
        return _look_up(
            cache, name, source, lambda it: (compile(), doubt(it.question())), audit, fields
        )

    def checked(inputs: _native.KernelInputs) -> tuple[Mapping[str, bytes], str]:
        members = compile()
        if _states(headers.paths) == headers.states:
            return members, doubt(headers.question + inputs.question())
        _known.pop(question, None)
        return members, "an installed header has changed"

    rest = source._replace(options=tuple(each for each in source.options if each not in folders))
    fields |= {"include directories": folders, "installed headers": headers.digest}
    return _look_up(cache, name, rest, checked, audit, fields)


def _directives(source: Source) -> Source | None:
    """With only the lines that may decide what it includes. None if those cannot be told."""
    lines = _bytes(source.text).replace(b"\\\n", b"").split(b"\n")
    kept = [line for line in lines if _DIRECTIVE.search(line)]
    if any(_SPANS_LINES.search(line) for line in kept):
        return None
    return Source(b"\n".join(kept), source.file, source.options)


def _headers_of(cache: hotstart.Cache, name: str, source: Source) -> _Headers | None:
    def describe(inputs: _native.KernelInputs) -> tuple[Mapping[str, bytes], str]:
        paths = list(filter(os.path.isfile, inputs.conditions([])[0]))
        digest = hotstart.Key(name, files=list(map(hotstart.File, paths))).digest
        listed = os.fsencode("\0".join(paths))
        return {"digest": digest, "paths": listed, "question": os.fsencode(inputs.question())}, ""

    entry, is_storable = _look_up(cache, name, source, describe, None, {"given": source.options})
    if not is_storable:
        return None
    paths = bytes(entry["paths"]).split(b"\0")
    return _Headers(
        bytes(entry["digest"]), paths, _states(paths), os.fsdecode(bytes(entry["question"]))
    )


def _states(paths: list[bytes]) -> object:
    try:
        return [(each.st_ino, each.st_ctime_ns) for each in map(os.stat, filter(None, paths))]
    except OSError:
        return object()


def _look_up(
    cache: hotstart.Cache,
    name: str,
    source: Source,
    compile: Callable[[_native.KernelInputs], tuple[Mapping[str, bytes], str]],
    audit: bool | None,
    fields: Mapping[str, Any],
) -> Kernel:
    """`compile` gives the members, and any reason not to store them."""
    inputs = _native.KernelInputs(
        name,
        _bytes(source.text),
        os.fsencode(source.file),
        {os.fsencode(each): _bytes(text) for each, text in source.headers},
        list(map(os.fsencode, source.options)),
        list(map(os.fsencode, source.variables)),
    )
    roots, values = inputs.for_lookup()
    key = inputs.key().with_fields(**fields)
    with cache.claim(key, roots=roots, values=values, audit=audit) as claim:
        if claim.entry is not None:
            return Kernel(claim.entry, is_storable=True)
        in_headers = inputs.find_headers()
        members, obstacle = compile(inputs)
        present, absent, others, places = inputs.conditions(list(members.values()))
        files = hotstart.Files(
            members,
            depends_on=present,
            depends_on_absence=absent,
            depends_on_status=others,
            depends_on_values=places,
            compare_with=_same,
        )
        if obstacle := obstacle or in_headers:
            files._conditions.append(("obstacle", os.fsencode(obstacle), b""))
        return Kernel(claim.publish(files), is_storable=not obstacle)


def _bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _same(name: str, stored: bytes, fresh: bytes) -> bool:
    """The source is in a temporary file, which a log, a binary and PTX may all name."""
    if fresh.startswith(ELF):
        return same_binary(name, stored, fresh)
    return name == "log" or _PLACES.sub(b"", stored) == _PLACES.sub(b"", fresh)
