"""Costly probes and hashes, remembered for as long as the files behind them stay untouched."""

import os
import stat
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import hotstart
from hotstart._files import native_files
from hotstart._native import changed_after

# A file can change again within one tick of its timestamps, and the coarsest tick in use is 2 s.
_SETTLING_NS = 2_000_000_000
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")

_State = list[tuple[str, int, int, int, int]]


def remember(
    cache: hotstart.Cache,
    name: str,
    paths: Iterable[str | os.PathLike[str]],
    compute: Callable[[], bytes],
    /,
    **fields: Any,
) -> bytes:
    """Returns `compute()`, or its earlier result for the same `fields` and state of `paths`.

    A directory stands for all files below it, `__pycache__` aside, and a missing file is a state
    too. It never waits, and `require_hit` does not apply: a probe is not a compile.

    The state of a file means nothing on another machine, so no remote is asked or told. An empty
    result stands for a failure that may pass, and is not remembered.
    """
    roots = [os.path.abspath(path) for path in paths]
    state = _state(roots)
    key = hotstart.Key(name, files=repr(state), boot=_boot_if_needed(state), **fields)
    if (entry := cache._cache.get_unshared(key)) is not None:
        return bytes(entry["value"])

    settled_before = time.time_ns() - _SETTLING_NS
    started = time.perf_counter()
    value = compute()
    seconds = time.perf_counter() - started
    # Each file is asked about, since on a file server that is how it comes to be known as old.
    present = filter(os.path.exists, (path for path, *_ in state))
    recent = [path for path in present if changed_after(settled_before, path)]
    if value and not recent and _state(roots) == state:
        files = hotstart.Files({"value": value}, compile_time=seconds)
        cache._cache.put_unshared(key, native_files(files))
    return value


def _boot_if_needed(state: _State) -> str | None:
    """Tells apart the machines that share a directory or a pack, unless the files' times do.

    A read-only image has times in whole seconds, often fixed ones, and numbers its inodes alike in
    each build.
    """
    if all(size < 0 or ctime % 1_000_000_000 for _, _, size, _, ctime in state):
        return None
    try:
        return _BOOT_ID.read_text().strip()
    except OSError:
        return os.uname().nodename


def _state(roots: list[str]) -> _State:
    state: _State = []
    visited: set[tuple[int, int]] = set()  # Links to directories may form a cycle.

    def add(path: str) -> None:
        try:
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                state.append(
                    (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                )
            elif (status.st_dev, status.st_ino) not in visited:
                visited.add((status.st_dev, status.st_ino))
                for name in sorted(os.listdir(path)):
                    if name != "__pycache__":
                        add(f"{path}/{name}")
        except OSError:
            state.append((path, 0, -1, 0, 0))

    for root in roots:
        add(root)
    return state
