"""Tells installed libraries from the user's own code, and identifies them without reading them."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from hotstart._fingerprint.scopes import package_of
from hotstart._native import File, Key
from hotstart._records import distributions, recorded

_SITE = re.compile(r"(.*/(?:site|dist)-packages)/([^/.]+)")
STANDARD = ""
"""What identifies the standard library, which the interpreter's version covers already."""


def library_of(namespace: Mapping[str, Any]) -> str | None:
    """What identifies the library that has a module with these globals; None for the user's own.

    An editable install leaves its files where they were written, so it is the user's own.
    """
    file = namespace.get("__file__")
    if not isinstance(file, str):
        file = getattr(namespace.get("__spec__"), "origin", None)
    return _library_at(package_of(namespace), file)


def is_installed(namespace: Mapping[str, Any]) -> bool:
    """Whether the module with these globals, or a part of that namespace package, is installed."""
    places = [namespace["__file__"]] if namespace.get("__file__") else namespace.get("__path__", ())
    return any(_SITE.match(str(place)) for place in places)


def library_named(package: str) -> str | None:
    """`library_of` for a top-level module, which it does not import."""
    if package in sys.modules:
        return library_of(getattr(sys.modules[package], "__dict__", {}))
    from importlib.util import find_spec

    spec = find_spec(package)
    return _library_at(package, spec.origin) if spec else None


@functools.cache
def is_standard(module: object) -> bool:
    """Of a module's name. A program may have its own `profile` or `code`."""
    package = str(module).partition(".")[0]
    return package in sys.stdlib_module_names and library_named(package) == STANDARD


@functools.cache
def _library_at(package: str, file: str | None) -> str | None:
    if package == "hotstart" or file in ("built-in", "frozen"):
        return STANDARD
    if file is None:
        return None
    if match := _SITE.match(file):
        return _installed(*match.groups())
    if package in sys.stdlib_module_names and file.startswith(
        (sys.base_prefix + "/lib", sys.base_exec_prefix + "/lib")
    ):
        return STANDARD
    if file.endswith(tuple(EXTENSION_SUFFIXES)):
        with open(file, "rb") as binary:
            return hashlib.file_digest(binary, "sha256").hexdigest()
    return None


@functools.cache
def _installed(site: str, package: str) -> str:
    """A digest of a package's files. A version would miss a rebuild that kept its number."""
    lines = _recorded(site, package) or sorted(_listed(site, package))
    return hashlib.sha256(b"\n".join(lines)).hexdigest()


def _recorded(site: str, package: str) -> list[bytes]:
    """The names and digests of the package's files, as its installer recorded them."""
    names = distributions(site)
    # A namespace package has no __init__.py, and any distribution may add to it.
    has_one_owner = os.path.exists(f"{site}/{package}/__init__.py")
    namesakes = [name for name in names if name.lower().startswith(f"{package.lower()}-")]
    owners = namesakes if has_one_owner and namesakes else names
    files = recorded(site, owners, f"{package}/", f"{package}.")
    # Compiled bytecode comes and goes. Most installers list it without a digest.
    kept = (file for file in files if (file.digest or file.size) and file.path[-4:] != b".pyc")
    return sorted(b",".join(file[:3]) for file in kept)


def _listed(directory: str, package: str | None = None) -> Iterator[bytes]:
    """The names and digests of the package's files, for installers that keep no record.

    Sizes and times would not do: they differ between machines, or are fixed by an image's build.
    """
    try:
        names = os.listdir(directory)
    except OSError:
        return
    for name in names:
        if name == "__pycache__" or package not in (None, name.partition(".")[0]):
            continue
        path = f"{directory}/{name}"
        if os.path.isdir(path):
            yield from (os.fsencode(f"{name}/") + line for line in _listed(path))
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            yield os.fsencode(f"{name},{Key('file', file=File(path)).hex()}")
