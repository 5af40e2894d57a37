"""Loads the native library, which a Python that compiles nothing does without."""

import os
import sys

_WARNED = "_HOTSTART_WARNED"


def is_loadable() -> bool:
    """If it is not, as in a damaged installation, the job goes on with one warning."""
    try:
        import hotstart._native  # noqa: F401
    except ImportError as error:
        _warn(error)
        return False
    return True


def has_valid_settings() -> bool:
    """Likewise. Under `hotstart enable`, nothing has read them before the job began."""
    import hotstart._native

    try:
        hotstart._native.settings_in_force()
    except hotstart.UsageError as error:
        _warn(error)
        return False
    return True


def _warn(error: Exception) -> None:
    if os.environ.get(_WARNED) != sys.executable and sys.stderr is not None:
        os.environ[_WARNED] = sys.executable
        sys.stderr.write(f"hotstart: {sys.executable} runs without the cache: {error}\n")
