"""The precompiled header, built only when a kernel really has to be compiled.

It stays in Inductor's directory. It is over 100 MB and of use to one machine only, so in the store
it would push out entries and travel to remotes for nothing. Inductor never removes one, so each
build here removes those that were used longest ago.
"""

import contextlib
import contextvars
import functools
import importlib
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.inductor import CODECACHE
from hotstart.adapters.kit.compiler import own_compilers
from hotstart.adapters.kit.files import ensure_file
from hotstart.adapters.kit.scoped import set_variable

_deferring = contextvars.ContextVar("hotstart.torch.deferring", default=False)
_RECORD = ".digest"
# One process needs up to three: for kernels, and for a C++ wrapper on the CPU and on a GPU.
_KEPT = 4


class _Deferred(str):
    """A header's plain name, which `-include` finds too, and the means to precompile it."""

    precompile: Callable[[], str]


class Headers:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._one_at_a_time = threading.Lock()
        hooks.wrap_later(CODECACHE, "_precompile_header", self._precompile, ("header",))

    def deferred(self) -> contextlib.AbstractContextManager[None]:
        """Inside, a header that Inductor asks for is not precompiled until `resolve`."""
        return set_variable(_deferring, True)

    def resolve(self, builder: Any, command: list[str]) -> list[str]:
        """Precompiles the builder's header, if it was deferred, and puts it into the command."""
        header = builder._build_option.precompiled_header
        if not isinstance(header, _Deferred):
            return command
        # Inductor remembers the answer, but threads that ask together would each work it out.
        with self._one_at_a_time, own_compilers():
            path = header.precompile()
        return [path if word == header else word for word in command]

    def build(self, stock_build: Callable[[], object], lock_path: str, target: Path) -> None:
        """Runs Inductor's build, which keeps any file at `target`, after dropping a damaged one."""
        record = target.with_name(target.name + _RECORD)
        file_lock = importlib.import_module("torch.utils._filelock").FileLock
        with file_lock(f"{lock_path}.digest", timeout=self._hooks.module(CODECACHE).LOCK_TIMEOUT):
            if target.exists() and record.exists() and record.read_bytes() == _digest(target):
                with contextlib.suppress(OSError):
                    record.touch()
                return
            target.unlink(missing_ok=True)
            stock_build()
            record.unlink(missing_ok=True)  # Its time is that of the header's last use.
            ensure_file(record, _digest(target))
        with contextlib.suppress(OSError):  # Another process may be at it too.
            _remove_oldest(target.parent)

    def _precompile(self, original: Original, header: str, *args: Any, **kwargs: Any) -> str:
        precompile = functools.partial(original, header, *args, **kwargs)
        if not _deferring.get():
            return str(precompile())
        deferred = _Deferred(header)
        # Inductor's settings live in the context, and the build runs on another thread.
        deferred.precompile = functools.partial(contextvars.copy_context().run, precompile)
        return deferred


def _remove_oldest(directory: Path) -> None:
    """Only headers with a record are ours. A compiler that misses one reads the plain header."""
    records = sorted(directory.glob(f"*.?ch{_RECORD}"), key=lambda path: path.stat().st_mtime_ns)
    for record in records[:-_KEPT]:
        record.with_suffix("").unlink(missing_ok=True)
        record.unlink(missing_ok=True)


def _digest(path: Path) -> bytes:
    return hotstart.Key("torch.header", content=hotstart.File(path)).digest
