"""What each process would work out anew: Triton's hash of itself, and the version of ptxas."""

import base64
import hashlib
import io
import os
from types import FunctionType
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._triton.package import (
    CACHE,
    KNOBS,
    is_in_package,
    package_directory,
    wrap_everywhere,
)
from hotstart.adapters.kit.libraries import library_digest
from hotstart.adapters.kit.probes import remember

_HASHED = ("_C", "backends", "compiler", "language", "runtime/cache.py")


def attach(hooks: Hooks) -> None:
    known: dict[tuple[str, ...], str] = {}

    def recall(name: str, paths: list[str], compute: Original) -> str:
        if (name, *paths) not in known:
            version = hooks.module("triton").__version__
            value = remember(hooks.cache, name, paths, lambda: compute().encode(), triton=version)
            known[name, *paths] = value.decode()
        return known[name, *paths]

    def triton_key(original: Original) -> str:
        return recall("triton.key", hashed, lambda: _key_by_record(hooks, stock_key) or original())

    def from_path(original: Original, path: str) -> Any:
        # A tool from elsewhere may be a script, whose file does not say what it runs.
        if not is_in_package(hooks, path):
            return original(path)
        release = recall("triton.tool", [path], lambda: getattr(original(path), "version", ""))
        return tool(path, release) if release else None

    def hook_nvidia(backend: Any) -> None:
        def get_ptxas_version(original: Original, arch: int = 80) -> Any:
            if knobs.nvidia.mock_ptx_version is None:
                path = backend.get_ptxas(arch).path
                if is_in_package(hooks, path):
                    return recall("triton.ptxas", [path], lambda: original(arch))
            return original(arch)

        hooks.expect(backend, "get_ptxas", ("arch",))
        hooks.wrap(backend, "get_ptxas_version", get_ptxas_version, ("arch",))

    hashed = [os.path.join(package_directory(hooks), part) for part in _HASHED]
    knobs = hooks.module(KNOBS)
    tool = hooks.expect(knobs, "NvidiaTool")
    stock_key = hooks.expect(hooks.module(CACHE), "triton_key")
    wrap_everywhere(hooks, hooks.module(CACHE), "triton_key", triton_key)
    hooks.wrap(tool, "from_path", from_path, ("path",))
    hooks.when_imported("triton.backends.nvidia.compiler", hook_nvidia)


def _key_by_record(hooks: Hooks, triton_key: Any) -> str | None:
    """The same key, without reading the 500 MB of libtriton, whose SHA-256 its installer noted.

    Triton's function is given a stand-in for that file, whose digest is then exchanged.
    """
    function = getattr(triton_key, "__wrapped__", None)
    if type(function) is not FunctionType or function.__globals__ is not vars(hooks.module(CACHE)):
        return None
    library = os.path.join(package_directory(hooks), "_C", "libtriton.so")
    stand_in = os.urandom(16)

    def open_file(path: str, *args: Any, **kwargs: Any) -> Any:
        is_library = os.path.realpath(path) == library
        return io.BytesIO(stand_in) if is_library else open(path, *args, **kwargs)

    key = FunctionType(function.__code__, function.__globals__ | {"open": open_file})()
    before, found, after = key.partition(hashlib.sha256(stand_in).hexdigest())
    if not found:
        return None
    digest = base64.urlsafe_b64decode(library_digest(hooks.cache, library) + "=")
    return f"{before}{digest.hex()}{after}"
