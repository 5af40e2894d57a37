"""Passes the adapters on to child processes, by the same means as `hotstart run`."""

from __future__ import annotations

import os
import sys

# The adapters' names, separated by commas, or "*". src/cli/run_command.cpp sets it too.
_VARIABLE = "_HOTSTART_ADAPTERS"
_STARTUP_DIRECTORY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
EVERY_ADAPTER = "*"

XLA_PATH = "XLA_PERSISTENT_CACHE_PATH"
# Equal to XLA_PATH if that is a parent's directory, and not the user's choice.
OUR_XLA_PATH = "_HOTSTART_XLA_PATH"


def inherited() -> set[str]:
    """The names that this process was given, or has passed on."""
    return set(os.environ.get(_VARIABLE, "").split(",")) - {""}


def has_startup_directory() -> bool:
    """Whether this Python will run our sitecustomize."""
    return _STARTUP_DIRECTORY in sys.path


def pass_on(names: set[str]) -> None:
    """Makes every Python that starts below this process install these adapters too."""
    os.environ[_VARIABLE] = ",".join(sorted(inherited() | names))
    search_path = _python_path()
    if _STARTUP_DIRECTORY not in search_path:
        _set_python_path([_STARTUP_DIRECTORY, *search_path])
    # Some parents, such as Inductor's pool of compile workers, make PYTHONPATH from sys.path.
    if _STARTUP_DIRECTORY not in sys.path:
        sys.path.insert(0, _STARTUP_DIRECTORY)


def withdraw() -> None:
    """Undoes `pass_on`, and leaves what others have added to either path since."""
    os.environ.pop(_VARIABLE, None)
    search_path = _python_path()
    if _STARTUP_DIRECTORY in search_path:
        _set_python_path([entry for entry in search_path if entry != _STARTUP_DIRECTORY])
    sys.path[:] = [entry for entry in sys.path if entry != _STARTUP_DIRECTORY]


def withdraw_xla_path() -> None:
    """Forgets the directory that an adapter gave to PyTorch/XLA, here or in a parent."""
    if os.environ.get(XLA_PATH) == os.environ.pop(OUR_XLA_PATH, ""):
        os.environ.pop(XLA_PATH)


def _python_path() -> list[str]:
    text = os.environ.get("PYTHONPATH")
    return text.split(os.pathsep) if text else []


def _set_python_path(entries: list[str]) -> None:
    if entries:
        os.environ["PYTHONPATH"] = os.pathsep.join(entries)
    else:
        del os.environ["PYTHONPATH"]
