"""What each event says about a compile's inputs."""

import contextlib
import fcntl
import itertools
import linecache
import os
import stat
from collections.abc import Iterator
from types import FrameType
from typing import Any

from hotstart import _native
from hotstart._fingerprint.libraries import is_standard
from hotstart._observer import events, facts
from hotstart._observer.inputs import Inputs
from hotstart._observer.memory import Stored

# The standard functions that make a path absolute.
_RESOLVERS = frozenset({"absolute", "abspath", "realpath", "resolve"})
# They come to the same whatever they find, unless that is a link.
_INDIFFERENT = _RESOLVERS | {"makedirs", "mkdir"}
_STDIN = "it reads standard input"


def callers_of(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


class Reader:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._open_before = {_identity(int(name)) for name in os.listdir("/proc/self/fd")} - {None}
        self._offsets = {each: _offset(each[0]) for each in self._open_before if each}
        self._sources = set(linecache.cache)
        # A copy of the environment asks for each of these very objects in turn.
        self._listed: dict[int, object] = {}

    def note_moved_files(self) -> None:
        """Those that were open before, and were read by a loop or by native code."""
        for identity, offset in self._offsets.items():
            if _identity(identity[0]) == identity and _offset(identity[0]) != offset:
                self._read_descriptor(identity[0])

    def hands_over(self, event: str, arguments: Any, frame: FrameType) -> bool:
        """Whether the compile gives work to another thread, or waits for one."""
        if event == "method" and arguments.__name__ in events.WAITS:
            owner = getattr(arguments.__self__, "__name__", type(arguments.__self__).__module__)
            is_for_child = frame.f_globals.get("__name__") == "subprocess"
            return owner in ("_queue", "_thread", "time") and not is_for_child
        return event == "hand-over" or event in events.THREADS

    def note_changes(self, event: str, arguments: Any) -> None:
        """For any event, whoever it is for: the files that it makes."""
        inputs = self._inputs
        if opened := _opened(event, arguments):
            path, flags = opened
            is_new = flags & os.O_CREAT and not os.path.lexists(path)
            if flags & os.O_TRUNC or is_new:
                inputs.make(os.path.realpath(path))
        elif event in ("os.link", "os.rename", "os.symlink"):
            inputs.make(_path(arguments[1], arguments[-1]))
        elif event in events.CHANGES:
            path = _path(arguments[0], arguments[-1])
            if os.path.lexists(path) != (event == "os.mkdir"):
                inputs.make(path)

    def read(self, event: str, arguments: Any, frame: FrameType) -> None:
        inputs = self._inputs
        if opened := _opened(event, arguments):
            path, flags = opened
            if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                inputs.read(path, is_ahead=True)
            elif not os.path.lexists(parent := os.path.dirname(path) or "."):
                inputs.status(parent)
        elif event in ("os.link", "os.rename"):
            inputs.read(_path(arguments[0], arguments[2]))
        elif event == "os.symlink":
            link = _path(arguments[1], arguments[2])
            inputs.status(os.path.join(os.path.dirname(link), os.fsdecode(arguments[0])))
        elif event == "os.mkdir":
            inputs.make_directory(_path(arguments[0], arguments[2]))
        elif event == "os.remove":
            inputs.status(_path(*arguments))
        elif event == "source" and arguments:
            self._read_source(os.fsdecode(arguments[0]))
        elif event in ("variable", "environment"):
            self._read_variables(event, *arguments)
        elif event == "method":
            self._call_method(arguments.__name__, arguments.__self__, frame)
        elif event == "lookup":
            self._look_up(*arguments)
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            path = os.fsdecode(arguments[0] or "").removeprefix("file:").partition("?")[0]
            if "/" in path or (event == "sqlite3.connect" and path != ":memory:"):
                inputs.read(path)
                if event == "sqlite3.connect":
                    inputs.read(f"{path}-wal")
        elif event in ("pread", "read"):
            self._read_descriptor(arguments[0][0])
        elif event == "builtins.input":
            inputs.refuse(_STDIN)
        elif event in events.NETWORK:
            inputs.refuse("it uses the network")
        elif event in events.PROCESSES:
            self._start_process(event, frame)
        else:
            self._look(event, arguments, frame)
        self.note_changes(event, arguments)

    def _look(self, event: str, arguments: Any, frame: FrameType) -> None:
        inputs = self._inputs
        standard = itertools.takewhile(lambda f: is_standard(_module(f)), callers_of(frame))
        helpers = {each.f_code.co_name for each in standard}
        if _module(frame) == "importlib.metadata":
            inputs.fact(facts.DISTRIBUTIONS)  # It goes through all of `sys.path`.
        elif event in ("os.listdir", "os.scandir"):
            inputs.listing(_path("." if arguments[0] is None else arguments[0]))
        elif event in events.LOOKS and (event == "readlink" or helpers.isdisjoint(_INDIFFERENT)):
            path, directory = _bound(arguments, "path"), _bound(arguments, "dir_fd")
            if not isinstance(path, int):
                inputs.status(_path(path, directory))
        elif event in ("getcwd", "getcwdb"):
            if frame.f_code.co_name not in helpers & _RESOLVERS or "relpath" in helpers:
                inputs.fact(facts.DIRECTORY)
                return
            relative = os.fsdecode(frame.f_locals[frame.f_code.co_varnames[0]])
            inputs.derived.add(os.path.abspath(relative))
            inputs.may_show.add(facts.DIRECTORY)
        elif event == "socket.gethostname" or (event == "call" and frame.f_code.co_name == "node"):
            inputs.fact(facts.HOST_NAME)
        elif event in ("uname", "call"):  # The module `platform` keeps its answers.
            inputs.fact(facts.ARCHITECTURE)
            inputs.may_show.add(facts.HOST_NAME)

    def _read_variables(self, event: str, environ: object, asked: Any) -> None:
        if event == "environment":
            self._listed |= {id(name): name for name in asked}
            self._inputs.all_variables()
        elif id(asked) not in self._listed and isinstance(asked, str | bytes):
            self._inputs.variable(os.fsdecode(asked))

    def _look_up(self, key: Any, entry: Any, roots: Any) -> None:
        for path in _native.files_of(key):
            self._inputs.read(path)
        if entry is not None:
            stored = Stored(_native.conditions_of(entry), tuple(map(os.fsdecode, roots)))
            self._inputs.inherit([stored])

    def _call_method(self, name: str, owner: Any, frame: FrameType) -> None:
        if name == "fork_exec":
            self._start_process("multiprocessing", frame)
        elif isinstance(owner, os.DirEntry):
            with contextlib.suppress(OSError):  # Below a descriptor it has only its own name.
                if os.lstat(owner.path).st_ino == owner.inode():
                    self._inputs.status(os.fsdecode(owner.path))
        elif type(owner).__module__ == "_ssl":
            self._inputs.refuse("it uses the network")
        elif name in events.READS:
            try:
                descriptor = owner.fileno()
            except (AttributeError, OSError, ValueError):  # It is in memory, or closed.
                return
            self._read_descriptor(descriptor)

    def _start_process(self, how: str, frame: FrameType) -> None:
        if _module(frame) != "subprocess":
            self._inputs.refuse(f"it starts a process by {how}, and only subprocess is traced")

    def _read_source(self, path: str) -> None:
        codes = (each.__code__ for each in facts.functions_in_key())
        names = sorted({code.co_qualname for code in codes if code.co_filename == path})
        for name in names:
            self._inputs.fact(facts.SOURCE + name)
        if not path.startswith("<"):
            self._inputs.read(path)
        if not names and path in self._sources and not os.path.isfile(path):
            self._inputs.fact(facts.LINES + path)

    def _read_descriptor(self, descriptor: int) -> None:
        if _identity(descriptor) not in self._open_before:
            return
        path = os.readlink(f"/proc/self/fd/{descriptor}")
        if descriptor == 0:
            self._inputs.refuse(_STDIN)
        elif stat.S_ISSOCK(mode := os.fstat(descriptor).st_mode) or stat.S_ISFIFO(mode):
            self._inputs.refuse("it talks to a server or a process that it did not start")
        elif not os.path.isfile(path) and stat.S_ISREG(mode):
            self._inputs.refuse(f"it reads {path}")
        elif not any(os.path.abspath(each.name) == path for each in self._inputs.found):
            self._inputs.read(path)


def _module(frame: FrameType) -> object:
    return frame.f_globals.get("__name__")


def _identity(descriptor: int) -> tuple[int, int, int] | None:
    try:
        status = os.fstat(descriptor)
    except (OSError, TypeError):
        return None
    return descriptor, status.st_dev, status.st_ino


def _offset(descriptor: int) -> int | None:
    """None unless it is a file that is open for reading alone."""
    with contextlib.suppress(OSError):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            return os.lseek(descriptor, 0, os.SEEK_CUR)
    return None


def _bound(call: tuple[tuple[Any, ...], tuple[str, ...] | None], name: str) -> Any:
    """An argument of a built-in function. Those by keyword come last."""
    values, keywords = call[0], call[1] or ()
    count = len(values) - len(keywords)
    given = dict(zip(("path", "flags"), values[:count], strict=False))
    return (given | dict(zip(keywords, values[count:], strict=True))).get(name)


def _opened(event: str, arguments: Any) -> tuple[str, int] | None:
    """The path and the flags. The audit event of `os.open` lacks its directory, and has no mode."""
    if event != "open":
        return None
    if len(arguments) == 2:
        path = _path(_bound(arguments, "path"), _bound(arguments, "dir_fd"))
        return path, _bound(arguments, "flags")
    path, mode, flags = arguments
    return ("", os.O_WRONLY) if mode is None or isinstance(path, int) else (_path(path), flags)


def _path(path: Any, directory: int | None = None) -> str:
    if isinstance(path, int):
        return os.path.realpath(f"/proc/self/fd/{path}")
    if directory is None or directory < 0:
        return os.fsdecode(path)
    return os.path.join(_path(directory), os.fsdecode(path))
