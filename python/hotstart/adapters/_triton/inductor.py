"""Inductor takes a kernel's binary from `TRITON_CACHE_DIR/<hash>/`, past the cache manager.

Its static launcher loads the file there, and its graph cache keeps a copy of the folder.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hotstart.adapters._heal import ensure_file
from hotstart.adapters._triton.package import CACHE, COMPILER

if TYPE_CHECKING:
    from hotstart.adapters import Hooks

_DAY = 24 * 60 * 60
_KEPT_FOR = 30 * _DAY
_FOLDER = re.compile(r"[A-Z2-7]{52}")
_STAMP = ".hotstart-swept"


def lay_out(hooks: Hooks, kernel: Any) -> None:
    """Puts the binary in its place, or repairs it, if Inductor may look for it."""
    # Inductor sets the variable before it compiles, and its users change it as they run.
    directory = os.environ.get("TRITON_CACHE_DIR")
    if not directory or "torch._inductor.runtime.triton_heuristics" not in sys.modules:
        return
    suffix = "." + hooks.module(COMPILER).make_backend(kernel.metadata.target).binary_ext
    (name,) = (name for name in kernel.metadata_group if name.endswith(suffix))
    path = Path(directory, hooks.module(CACHE)._base32(kernel.hash), name)
    # Without the file, Inductor uses Triton's launcher.
    with contextlib.suppress(OSError):
        if ensure_file(path, kernel.kernel):
            _sweep(Path(directory), suffix)
        elif path.stat().st_mtime < time.time() - _DAY:
            os.utime(path)


def _sweep(directory: Path, suffix: str) -> None:
    """Once a day, removes our folders that have long been unused.

    They are those with a binary and nothing else: Triton's own always have their metadata too.
    """
    now = time.time()
    stamp = directory / _STAMP
    if stamp.exists() and stamp.stat().st_mtime > now - _DAY:
        return
    stamp.touch()
    for folder in directory.iterdir():
        with contextlib.suppress(OSError):
            if not _FOLDER.fullmatch(folder.name) or folder.lstat().st_mtime > now - _KEPT_FOR:
                continue
            files = list(folder.iterdir())
            if [file.suffix for file in files] == [suffix] and not folder.is_symlink():
                status = files[0].stat()
                # A hit in Inductor's graph cache reads the file without coming here.
                if max(status.st_atime, status.st_mtime) < now - _KEPT_FOR:
                    files[0].unlink()
                    folder.rmdir()
