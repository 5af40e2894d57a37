"""Under PT_XLA_DEBUG, a summary at exit of the operations that XLA could not lower.

torch_xla's native module appends a record for each to the file that XLA_FNTRACKER_FILE names: a
line `[TAG operation From Thread n]`, the Python frames, and the C++ frames.
"""

import atexit
import collections
import contextlib
import os
import re
import signal
import tempfile
from collections.abc import Iterable

from hotstart._log import log

VARIABLE = "XLA_FNTRACKER_FILE"

_arranged: set[str] = set()


def arrange() -> dict[str, str]:
    """Has this process sum up at its exit, and returns the variables that must be set for it."""
    path = os.environ.get(VARIABLE, "")
    temporary = not path
    if temporary:
        try:
            descriptor, path = tempfile.mkstemp(prefix="hotstart-", suffix=".ptxla")
        except OSError as error:
            log.warning("hotstart: no summary at exit: %s", error)
            return {}
        os.close(descriptor)
    if path not in _arranged:
        _arranged.add(path)
        atexit.register(_at_exit, os.path.abspath(path), temporary, os.getpid())
    return {VARIABLE: path} if temporary else {}


def _at_exit(path: str, temporary: bool, owner: int) -> None:
    if os.getpid() != owner:
        return
    with contextlib.suppress(Exception), open(path, errors="replace") as records:
        _write(_summary(records).encode(errors="replace"))
    if temporary:
        with contextlib.suppress(OSError):
            os.unlink(path)


def _summary(lines: Iterable[str]) -> str:
    records: list[list[str]] = []
    in_python_frames = False
    for line in map(str.strip, lines):
        if tag := re.fullmatch(r"\[TAG (.*) From Thread \w+\]", line):
            records.append([tag[1]])
            in_python_frames = True
        elif line == "C++ Frames:":
            in_python_frames = False
        elif in_python_frames and re.fullmatch(r".+ \(.*:\d+\)", line):
            records[-1].append(line)

    text = f"hotstart: operations that XLA did not lower: {len(records)}\n"
    for (operation, *frames), count in collections.Counter(map(tuple, records)).most_common():
        text += f"{count:6} x {operation}\n" + "".join(f"           {each}\n" for each in frames)
    return text


def _write(text: bytes) -> None:
    if path := os.environ.get("PT_XLA_DEBUG_FILE"):
        with open(path, "ab") as file:
            file.write(text)
        return
    # With nobody reading, SIGPIPE would end the process, and text left in the buffer of sys.stderr
    # would make its status 120.
    previous = signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    try:
        while text:
            text = text[os.write(2, text) :]
    finally:
        signal.signal(signal.SIGPIPE, previous)
