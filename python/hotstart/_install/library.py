"""Loads the native library, which a Python that compiles nothing does without."""

import os
import sys

_WARNED = "_HOTSTART_WARNED"


def is_loadable() -> bool:
    """If it is not, as in a damaged installation, the job goes on with one warning."""
    try:
        import hotstart._native  # noqa: F401
    except ImportError as error:
        if os.environ.get(_WARNED) != sys.executable and sys.stderr is not None:
            os.environ[_WARNED] = sys.executable
            sys.stderr.write(f"hotstart: {sys.executable} runs without the cache: {error}\n")
        return False
    return True
