"""What an audit compares, where a compiler's output is not reproducible."""

import re
import struct
from collections.abc import Callable

import hotstart

ELF = b"\x7fELF"
_SOURCE = re.compile(rb"/[-\w./+]{4,}\.(?:c|cc|cpp|cu|cuh|h|py)\b")
_NOTE, _NO_BITS = 7, 8
_LOADED, _EXECUTABLE = 2, 4


def chooses_audit(cache: hotstart.Cache) -> bool:
    """A draw by the `audit` setting, for a lookup that is otherwise no claim."""
    return cache._cache.chooses_audit()


def by_form(form: Callable[[str, bytes], object]) -> Callable[[str, bytes, bytes], bool]:
    """For `compare_with`: members are the same if `form(name, content)` is, and does not raise."""

    def same(name: str, stored: bytes, fresh: bytes) -> bool:
        try:
            return form(name, stored) == form(name, fresh)
        except Exception:
            return False

    return same


def machine_code(binary: bytes | memoryview) -> tuple[list[bytes], list[bytes]]:
    """The code and the data that a 64-bit ELF file loads, without debug information or build id."""
    (table,) = struct.unpack_from("<Q", binary, 0x28)
    row, count = struct.unpack_from("<2H", binary, 0x3A)
    code: list[bytes] = []
    data: list[bytes] = []
    for index in range(count):
        _, kind, flags, _, offset, size = struct.unpack_from("<2I4Q", binary, table + index * row)
        if flags & _LOADED and kind not in (_NOTE, _NO_BITS):
            (code if flags & _EXECUTABLE else data).append(bytes(binary[offset : offset + size]))
    return code, data


def same_binary(name: str, stored: bytes, fresh: bytes) -> bool:
    """For `compare_with`: whether two ELF files have the same `machine_code`.

    A source's path, as in an assertion's message, moves all addresses by its length. So of files
    that name different ones, only the other texts and the size of the code count.
    """
    try:
        first, second = machine_code(stored), machine_code(fresh)
    except struct.error:
        return False

    def outline(code: list[bytes], data: list[bytes]) -> tuple[object, object]:
        texts = b"\0".join(data)
        words = set(re.findall(rb"[a-z]+ [a-z ]{8,}", _SOURCE.sub(b"", texts)))
        return set(_SOURCE.findall(texts)), (list(map(len, code)), words)

    (paths, rest), (other_paths, other_rest) = outline(*first), outline(*second)
    return first == second if paths == other_paths else rest == other_rest
