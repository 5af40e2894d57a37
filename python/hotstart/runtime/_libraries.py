"""Finds a runtime's shared library."""

import importlib
import importlib.util
import os
from typing import Literal, NamedTuple

import hotstart
from hotstart._log import log


class Library(NamedTuple):
    """A library, and where it was found: `origin` is the variable's name, or the package's."""

    path: str
    source: Literal["variable", "bundled", "installed"]
    origin: str


def find_library(
    variable: str, *, bundled: str | None = None, installed: str | None = None
) -> Library | None:
    """The first of: the value of `variable`, the file `bundled`, and the file `installed`.

    The files are written `package/path/in/it`, or as absolute paths. The variable wins even if it
    names no file: it is the user's choice. Nothing is imported, and nothing is set.
    """
    if path := os.environ.get(variable):
        return Library(path, "variable", variable)
    return _in_package(bundled, "bundled") or _in_package(installed, "installed")


def find_libtpu() -> Library | None:
    """The library that PyTorch/XLA would load for a TPU."""
    return (
        find_library("TPU_LIBRARY_PATH")
        or find_library(
            "PTXLA_TPU_LIBRARY_PATH",
            bundled="torch_xla/lib/libtpu.so",
            installed="libtpu/libtpu.so",
        )
        or _ask("libtpu", "get_library_path")
    )


def find_neuron() -> Library | None:
    """The library that PyTorch/XLA would load for a Neuron device."""
    return find_library("NEURON_LIBRARY_PATH", installed="libneuronxla/libneuronpjrt.so") or _ask(
        "libneuronxla.libneuronpjrt_path", "libneuronpjrt_path"
    )


def _in_package(file: str | None, source: Literal["bundled", "installed"]) -> Library | None:
    if file is None:
        return None
    if os.path.isabs(file):
        return Library(file, source, os.path.dirname(file)) if os.path.isfile(file) else None
    package, _, inside = file.partition("/")
    for directory in _directories(package):
        if os.path.isfile(path := os.path.join(directory, inside)):
            return Library(path, source, package)
    return None


def _directories(package: str) -> list[str]:
    if not package.isidentifier():  # Looking for `a.b` would import `a`.
        raise hotstart.UsageError(
            f"{package!r} is not a top-level package: write package/path/to/library.so"
        )
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return []
    return list(spec.submodule_search_locations or []) if spec else []


def _ask(module: str, function: str) -> Library | None:
    """The last resort, for a package that has moved its library: importing it runs its code."""
    package = module.partition(".")[0]
    if not _directories(package):
        return None
    try:
        path = os.fspath(getattr(importlib.import_module(module), function)())
    except Exception:
        log.debug("%s.%s() failed", module, function, exc_info=True)
        return None
    return Library(path, "installed", package) if os.path.isfile(path) else None
