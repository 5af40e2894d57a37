"""Sends Python's own compiles through the cache, once they have begun to take time.

Python compiles a module only if it has no valid `.pyc` file, so with those nothing here runs.
"""

from __future__ import annotations

import sys
import time
from _frozen_importlib_external import SourceFileLoader, SourceLoader

from hotstart._install import library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# Seconds of compiling. A few stale modules are not worth a question to a server.
_WORTH_CACHING = 0.05

_spent = 0.0


def install() -> None:
    if "source_to_code" not in vars(SourceFileLoader):
        SourceFileLoader.source_to_code = _source_to_code  # type: ignore[assignment, method-assign]


def uninstall() -> None:
    if vars(SourceFileLoader).get("source_to_code") is _source_to_code:
        del SourceFileLoader.source_to_code


def _source_to_code(loader: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> CodeType:
    global _spent

    def compile_it() -> CodeType:
        return SourceLoader.source_to_code(loader, data, path, *args, **kwargs)

    # Other loaders rewrite the source, and py_compile has options of its own.
    if type(loader) is not SourceFileLoader or (type(data), type(path)) != (bytes, str) or kwargs:
        return compile_it()
    if _spent >= _WORTH_CACHING and not sys.is_finalizing():
        spent, _spent = _spent, -1e9  # The modules that this needs are compiled as ever.
        if not library.is_loadable():
            return compile_it()
        try:
            from hotstart._install.bytecode import code_of
        except ImportError:  # A module that it needs is half run, and is importing this one.
            return compile_it()
        finally:
            _spent = spent
        return code_of(loader.name, path, data, compile_it)
    start = time.perf_counter()
    code = compile_it()
    _spent += time.perf_counter() - start
    return code
