"""What one compile has used from outside the process."""

import contextlib
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType
from typing import Any

from hotstart import File, _native
from hotstart._observer import facts
from hotstart._observer.facts import FACT, FILE, LISTING, NOTHING, OBSTACLE, STATUS, look
from hotstart._observer.memory import Input, Stored, used_by

# They tell only of chance, of the process itself, or of its resources.
_IDLE = re.compile(
    r"/dev/(null|zero|u?random|tty|stdout|stderr)$|/sys/(devices/system|fs/cgroup|kernel/mm)/"
    r"|/proc/(\d+|self|thread-self|meminfo|stat|loadavg|sys/vm)(/|$)"
)
# By the numbers that entries have for them. Only the one who stored a check can judge it.
_STORED_KINDS = {0: FACT, 1: FACT, 2: FILE, 3: STATUS, 4: LISTING, 6: STATUS}
_VARIABLE, _ABSENCE = 1, 3
_SYSTEM = ("/bin/", "/etc/", "/lib", "/usr/include/", "/usr/lib", "/usr/share/")
# A file's times come from a clock that lags by up to this many nanoseconds.
_TICK = 20_000_000
# A larger file is data, and names neither a directory nor a variable.
_LARGEST_TEXT = 1 << 20


def is_within(path: str, directory: str) -> bool:
    return f"{path}/".startswith(f"{directory.rstrip('/')}/")


def text_of(path: str) -> str:
    """Empty for what is no text."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        if b"\0" not in (content := file.read(512)):
            return os.fsdecode(content + file.read(_LARGEST_TEXT))
    return ""


class Inputs:
    """Paths are spelled as the compile spelled them, so a relative one stays relative."""

    def __init__(self, covered: Iterable[str]) -> None:
        """`covered` are files whose content the key has."""
        self.start = time.time_ns()
        self.directory = ""
        with contextlib.suppress(FileNotFoundError):
            self.directory = os.getcwd()
        self.environment = dict(os.environ)
        self.found: dict[Input, None] = {}
        self.callers: Sequence[CodeType] = ()
        """The functions for which the next inputs are."""
        self.of_imports: set[Input] = set()
        """Those that were for a module's import."""
        self.derived: set[str] = set()
        """Absolute paths that were made from the working directory."""
        self.may_show: set[str] = set()
        """Facts that count if the result shows them."""
        self.texts: list[str] = []
        """Those in which programs may have been given the names of variables."""
        self._counted = facts.counted_variables()
        self._covered = set(map(os.path.realpath, covered))
        self._made: set[str] = set()
        # How each was spelled, by its real path.
        self._new_directories: dict[str, str] = {}

    def add(self, kind: str, name: str, seen: bytes = b"") -> None:
        self.found[each := Input(kind, name, seen)] = None
        for code in self.callers:
            used_by.setdefault(code, set()).add(each)
            if code.co_name == "<module>":
                self.of_imports.add(each)

    def refuse(self, why: str) -> None:
        self.add(OBSTACLE, why)

    def fact(self, name: str) -> None:
        self.add(FACT, name, look(FACT, name))

    def variable(self, name: str) -> None:
        """As it was at the start, which is when a lookup sees it."""
        self.add(FACT, f"${name}", facts.variable(self.environment.get(name)).encode())

    def all_variables(self) -> None:
        self.add(FACT, facts.VARIABLES, facts.digest("=".join(self._counted)).encode())
        for name in self._counted:
            self.variable(name)

    def read(self, path: str, *, is_ahead: bool = False) -> None:
        """`is_ahead` says that the compile is about to read it, and has not done so already."""
        if path == "/proc/cpuinfo":
            return self.fact(facts.CPU)
        if path == "/proc/self/environ":
            return self.all_variables()
        if (spelled := self._outside(path)) is None:
            return None
        try:
            mode = os.stat(spelled).st_mode
        except OSError:
            return self.status(spelled)
        if stat.S_ISDIR(mode):
            return self.status(spelled)
        if not stat.S_ISREG(mode):
            return self.refuse(f"it reads {path}, which is not a plain file")
        seen = look(FILE, spelled)
        is_known = is_ahead or Input(FILE, spelled, seen) in self.found
        if not is_known and _native.changed_after(self.start, spelled):
            return self.refuse(f"{spelled} may have changed during the compile")
        return self.add(FILE, spelled, seen)

    def status(self, path: str, seen: bytes | None = None) -> None:
        if spelled := self._outside(path):
            self.add(STATUS, spelled, seen or look(STATUS, spelled))

    def listing(self, path: str, seen: bytes | None = None) -> None:
        self._note_search(path, lists=True)
        if spelled := self._outside(path):
            seen = seen or look(LISTING, spelled)
            self.status(spelled) if seen == NOTHING else self.add(LISTING, spelled, seen)

    def make(self, path: str) -> None:
        """From here on, what is at that path is the compile's own work."""
        directory, name = os.path.split(path.rstrip("/"))
        self._made.add(os.path.join(os.path.realpath(directory), name))

    def make_directory(self, path: str) -> None:
        """For one that may be there already in another run, with other things in it."""
        if (
            not os.path.lexists(path)
            and not self.is_made(path)
            and (spelled := self._outside(path))
        ):
            self._new_directories[os.path.realpath(path)] = spelled

    def _note_search(self, path: str, *, lists: bool = False) -> None:
        real = os.path.realpath(path)
        for directory, spelled in self._new_directories.items():
            if is_within(real, directory) and (lists or real not in self._made):
                self.add(STATUS, spelled, NOTHING)

    def is_made(self, path: str) -> bool:
        path = os.path.realpath(path)
        while path not in self._made and path != "/":
            path = os.path.dirname(path)
        return path in self._made

    def add_member(self, member: File | memoryview) -> None:
        """A part of the result, which may be an older file, or show where it was made."""
        with contextlib.suppress(OSError):  # Publishing it gives the error.
            if isinstance(member, File):
                if not _native.is_newer_than(self.start - _TICK, str(member.path)):
                    self.read(str(member.path))
                is_wanted = self.may_show and member.path.is_file()
                member = memoryview(member.path.read_bytes() if is_wanted else b"")
            for name in self.may_show:
                texts = {look(FACT, name)}
                if name.startswith(facts.PLACE):  # It may be spelled through a link too.
                    texts.add(os.fsencode(facts.home_of(name.removeprefix(facts.PLACE)) or ""))
                pattern = b"|".join(re.escape(text) for text in texts if text)
                if pattern and re.search(rb"(%s)(?![\w-])" % pattern, member.tobytes()):
                    self.fact(name)

    def add_trace(self, trace: dict[str, Any], command: Sequence[str], base: str) -> None:
        """`base` goes before the relative paths."""
        self.fact(facts.CPU)
        self.may_show.add(facts.DIRECTORY)
        if trace["asked_for_host_name"]:
            self.may_show.add(facts.HOST_NAME)
        texts = ((path, text_of(path)) for path in trace["present"])
        self.texts += command
        self.texts += (t for path, t in texts if t[:2] == "#!" or not path.startswith(_SYSTEM))

        def spellings(path: str) -> Iterator[str]:
            yield os.path.join(base, path)
            # It may have worked the path out from where it is, as a shell does with $PWD.
            if is_within(path, self.directory) and not any(self.directory in w for w in command):
                yield os.path.relpath(path, self.directory)

        for path in (*trace["present"], *trace["updated"]):
            for each in spellings(path):
                self.read(each)
        for path, seen in (dict.fromkeys(trace["absent"], NOTHING) | trace["statuses"]).items():
            for each in spellings(path):
                self.status(each, seen)
        for path, seen in trace["listings"].items():
            for each in spellings(path):
                self.listing(each, seen)
        for path in trace["outputs"]:
            self.make(path)

    def inherit(self, used: Iterable[Input | Stored]) -> None:
        """Adds what went into a result that the compile did not make itself."""
        for each in used:
            if isinstance(each, Input):
                if each.kind in (FACT, OBSTACLE) or self._outside(each.name):
                    self.add(*each)
                continue
            for number, root, name, digest in _native.parse_conditions(each.conditions):
                if number in _STORED_KINDS:
                    path = os.path.join(each.roots[root - 1], name) if root else name
                    self._inherit(number, path, digest)

    def _inherit(self, number: int, name: str, digest: bytes) -> None:
        kind = _STORED_KINDS[number]
        if number == _VARIABLE:
            return self.variable(name)
        if kind == FACT and facts.fact(name) is None:
            return None  # The caller's own value, which it worked out under observation.
        if kind != FACT and not self._outside(name):
            return None
        seen = look(kind, name)
        if number == _ABSENCE:
            return self.add(kind, name, NOTHING)
        if digest not in (seen, hashlib.sha256(seen).digest()):
            title = name.partition("\n")[0] if kind == FACT else name
            return self.refuse(f"{title} has changed since a result that it uses was made")
        return self.add(kind, name, seen)

    def _outside(self, path: str) -> str | None:
        """How a condition names it. None if it is no input."""
        if "\0" in path or not path or _native.is_member_path(path):
            return None
        if path.startswith(("/dev/fd/", "/proc/self/fd/", "/dev/stdin")):
            path = os.path.realpath(path) if os.path.isfile(path) else path
        elif _IDLE.match(path):
            return None
        if self.is_made(path) or os.path.realpath(path) in self._covered:
            self._note_search(path)
            return None
        if not os.path.isabs(path) and (here := os.getcwd()) != self.directory:
            path = os.path.join(here, path)
            self.fact(facts.DIRECTORY)
        # It leads out of a directory that will be gone.
        return os.path.realpath(path) if self.is_made(os.path.dirname(path) or ".") else path
