"""What a program may have told LLVM, or Numba's rules for casts, before Hotstart was there.

Both keep that in native code, and cannot be asked. So the code that had run by then is searched for
the names by which it would have done so.
"""

import contextlib
import functools
import sys
from pathlib import Path

from hotstart.adapters._numba.origin import is_foreign_module


class EarlierCode:
    def __init__(self, *, is_late: bool) -> None:
        self._modules = sys.modules.copy() if is_late else {}

    @functools.cached_property
    def suspect(self) -> str | None:
        """The name of a module that may have."""
        for name, module in self._modules.items():
            is_others = is_foreign_module(name) and not name.startswith("hotstart.")
            if is_others and _changes_the_compiler(_text_of(name, module)):
                return name
        return None


def _changes_the_compiler(text: bytes) -> bool:
    return (b"llvmlite" in text and b"set_option" in text) or b"default_casting_rules" in text


def _text_of(name: str, module: object) -> bytes:
    names = getattr(module, "__dict__", {})
    if str(names.get("__file__")).endswith(".py"):
        with contextlib.suppress(OSError):
            return Path(names["__file__"]).read_bytes()
    # From `python -c`, or the cells of a notebook.
    return repr((sys.orig_argv, names.get("In"))).encode() if name == "__main__" else b""
