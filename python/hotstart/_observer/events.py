"""Reports what the interpreter does to one handler, for as long as some compile is observed.

| Source | Gives |
|---|---|
| An audit hook | Opened files, listings, the network, new threads and processes |
| Built-in functions, diverted in place | `os.stat` and its kin, which have no audit event |
| A profiler, if asked for | Each function that runs, and methods that wait or read |
| Wrappers, and a finder | Variables, sources, other threads, `subprocess`, lookups, imports |

Only the audit hook stays afterwards, since Python cannot remove one. It is native, and then idle.
"""

import contextlib
import functools
import linecache
import os
import posix
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from hotstart import Cache, _native

NETWORK = frozenset(
    {"socket.connect", "socket.getaddrinfo", "socket.gethostbyaddr", "socket.gethostbyname"}
    | {"socket.getnameinfo", "socket.sendmsg", "socket.sendto"}
)
PROCESSES = frozenset({"os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"})
THREADS = frozenset({"_thread.start_joinable_thread", "_thread.start_new_thread"})
CHANGES = frozenset({"os.link", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink"})
_AUDITED = NETWORK | PROCESSES | THREADS | CHANGES | {
    *("builtins.input", "ctypes.dlopen", "open", "os.listdir", "os.scandir"),
    *("socket.gethostname", "sqlite3.connect", "sys.setprofile"),
}  # fmt: skip

LOOKS = frozenset({"access", "lstat", "readlink", "stat"})
_BUILTINS = LOOKS | {"getcwd", "getcwdb", "open", "pread", "read", "uname"}

WAITS = frozenset({"acquire", "put", "put_nowait", "sleep"})
READS = frozenset(
    {"read", "read1", "readall", "readinto", "readline", "readlines"}
    | {"recv", "recv_into", "recvfrom", "recvmsg"}
)
_METHODS = WAITS | READS | {"fork_exec", "is_dir", "is_file", "is_symlink", "stat"}

_ABSENT = object()
Wrapper = Callable[..., Any]


@contextlib.contextmanager
def reporting(handler: Callable[[str, Any], object], start_child: Wrapper) -> Iterator[None]:
    """`start_child` wraps the method by which `subprocess` starts one."""
    import subprocess

    with contextlib.ExitStack() as stack:

        def wrap(owner: object, name: str, wrapper: Wrapper) -> None:
            stack.enter_context(_wrapped(owner, name, wrapper))

        wrap(type(os.environ), "__getitem__", _announce("variable"))
        wrap(type(os.environ), "__iter__", _iterate)
        # Queues, events, futures and pools all go through it.
        wrap(threading.Condition, "__enter__", _announce("hand-over"))
        wrap(subprocess.Popen, "_execute_child", start_child)
        wrap(linecache, "getlines", _announce("source"))
        wrap(Cache, "claim", _look_up)
        wrap(Cache, "get", _look_up)
        with contextlib.suppress(AttributeError, ValueError):  # A `for` calls no other method.
            raw: Any = sys.stdin.buffer.raw  # type: ignore[union-attr]
            wrap(raw, "readinto", _announce("builtins.input"))
        # Another thread may be going through the list.
        sys.meta_path = [_Finder, *sys.meta_path]
        stack.callback(_remove_finder)
        stack.callback(_native.stop_listening)
        _native.listen(handler, _AUDITED, _METHODS, _builtins())
        yield


@functools.cache
def _builtins() -> list[object]:
    return [getattr(posix, name) for name in _BUILTINS]


@contextlib.contextmanager
def _wrapped(owner: object, name: str, wrapper: Wrapper) -> Iterator[None]:
    original, before = getattr(owner, name), vars(owner).get(name, _ABSENT)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    wrapped._torchdynamo_inline = original  # type: ignore[attr-defined]  # It traces that instead.
    setattr(owner, name, wrapped)
    try:
        yield
    finally:
        if vars(owner).get(name) is wrapped:  # A later patch, by someone else, stays.
            delattr(owner, name) if before is _ABSENT else setattr(owner, name, before)


def _announce(event: str) -> Wrapper:
    def announce(original: Wrapper, *args: Any, **kwargs: Any) -> Any:
        _native.notify(event, args)
        return original(*args, **kwargs)

    return announce


def _iterate(original: Wrapper, environ: object) -> Iterator[Any]:
    names = list(original(environ))
    _native.notify("environment", (environ, names))
    return iter(names)


def _look_up(original: Wrapper, cache: Cache, key: object, **options: Any) -> Any:
    roots = options.get("roots", ())
    if isinstance(roots, Iterator):
        roots = options["roots"] = list(roots)
    found = original(cache, key, **options)
    _native.notify("lookup", (key, getattr(found, "entry", found), roots))
    return found


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        _native.notify("import", (name,))


def _remove_finder() -> None:
    sys.meta_path = [finder for finder in sys.meta_path if finder is not _Finder]
