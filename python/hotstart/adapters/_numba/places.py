"""Moves the files and lines in loaded exceptions and warnings to where the code stands now.

They are not in the key, so that a new comment or another checkout compiles nothing.
"""

import dis
import functools
import os
import re
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from hotstart.adapters import Original
from hotstart.adapters._numba.known import Known

_QUOTED = re.compile(r'File "(.+?)", line (\d+)')
_ADDRESS = re.compile(r"0x[0-9a-f]+")
# Numba points at a `def` that it finds within so many lines of the first decorator.
_HEADER = 10
_OPERATIONS = {
    opcode: name
    for name, opcode in dis.opmap.items()
    if name not in ("CACHE", "NOP", "EXTENDED_ARG", "NOT_TAKEN") and "_FAST" not in name
}


class Layout(NamedTuple):
    """Where a function stood, with the line of each of its steps."""

    file: str
    lines: tuple[int, ...]


class Origin(NamedTuple):
    """Where an entry was compiled."""

    directory: str
    numba: str
    layouts: list[tuple[int, Layout]]
    """By the numbers of known functions. It has only those whose files the entry names."""
    addresses: dict[str, int]
    """The known functions that a warning shows with their addresses."""


class Moves:
    """From an entry's origin to this process."""

    def __init__(self, origin: Origin, numba: str) -> None:
        self._origin = origin
        self._numba = numba
        self.addresses: dict[str, str] = {}
        self.lines: dict[tuple[str, int], dict[str, tuple[str, int]]] = {}

    def move(self, file: str, line: int, name: str = "") -> tuple[str, int]:
        if file.startswith(self._origin.numba):
            return self._numba + file.removeprefix(self._origin.numba), line
        for distance in range(_HEADER):
            if by_name := self.lines.get((file, line - distance)):
                new_file, new_line = by_name.get(name) or next(iter(by_name.values()))
                return new_file, new_line + distance
        return file, line

    def in_text(self, text: str) -> str:
        """Numba quotes a file by its path from the working directory."""

        def replace(match: re.Match[str]) -> str:
            old = os.path.normpath(os.path.join(self._origin.directory, match[1]))
            file, line = self.move(old, int(match[2]))
            return (
                f'File "{os.path.relpath(file)}", line {line}' if os.path.exists(file) else match[0]
            )

        text = _ADDRESS.sub(lambda match: self.addresses.get(match[0], match[0]), text)
        return _QUOTED.sub(replace, text)


class Places:
    """What the entries of a process share."""

    def __init__(self, numba: Any) -> None:
        self._numba = os.path.dirname(numba.__file__) + os.sep
        self._moved: list[tuple[bytes, Moves]] = []
        # Loaded code hands these on to the callers that link it.
        self._earlier: weakref.WeakKeyDictionary[Any, set[Layout]] = weakref.WeakKeyDictionary()

    def origin(self, known: Known, code: bytes, warnings: bytes) -> Origin:
        contents = code + warnings

        @functools.cache
        def names(file: str) -> bool:
            return os.fsencode(os.path.basename(file)) in contents

        layouts, addresses = [], {}
        for function in dict.fromkeys(f for f in known.values.values() if type(f) is FunctionType):
            found = [each for each in self._earlier.get(function, ()) if names(each.file)]
            if names(function.__code__.co_filename):
                found.append(_layout(function.__code__))
            layouts += [(known.number_of(function) or 0, each) for each in found]
            if (address := hex(id(function))).encode() in warnings:
                addresses[address] = known.number_of(function) or 0
        return Origin(os.getcwd(), self._numba, layouts, addresses)

    def arrive(self, origin: Origin, known: Known, code: bytes) -> Moves:
        """Notes that this object code is loaded."""
        moves = Moves(origin, self._numba)
        moves.addresses = {old: hex(id(known[n])) for old, n in origin.addresses.items()}
        has_moved = origin.numba != self._numba
        for number, old in origin.layouts:
            function = known[number]
            new = _layout(function.__code__)
            if len(old.lines) != len(new.lines):
                continue
            if old != new:
                has_moved = True
                self._earlier.setdefault(function, set()).add(old)
            rows = zip(_steps(function.__code__), old.lines, strict=True)
            for (name, _, line), before in sorted(rows, key=lambda row: "RAISE" not in row[0][1]):
                moves.lines.setdefault((old.file, before), {}).setdefault(name, (new.file, line))
        if has_moved:
            self._moved.append((code, moves))
        return moves

    def unpickle(self, original: Original, data: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Compiled code keeps an exception as a pickle of its class, arguments and place."""
        value = original(data, *args, **kwargs)
        match value:
            case (error, arguments, (str(name), str(file), int(line))) if type(value) is tuple:
                for code, moves in self._moved:
                    if data in code:
                        return error, arguments, (name, *moves.move(file, line, name))
        return value


def position_of(function: FunctionType) -> str:
    return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"


def _layout(code: CodeType) -> Layout:
    return Layout(code.co_filename, tuple(line for _, _, line in _steps(code)))


def _steps(code: CodeType) -> Iterator[tuple[str, str, int]]:
    """The name, operation and line of those that no line break adds, removes or fuses."""
    yield code.co_name, "", code.co_firstlineno
    # Each hit reads them, and `dis.get_instructions` would also decode every argument.
    for opcode, (line, *_) in zip(code.co_code[::2], code.co_positions(), strict=False):
        if opcode in _OPERATIONS:
            yield code.co_name, _OPERATIONS[opcode], line or 0
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)
