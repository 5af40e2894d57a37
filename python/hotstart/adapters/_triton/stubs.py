"""Stubs: the Python extensions that Triton builds to load kernels and to launch them."""

import functools
import inspect
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters._triton.keys import triton_fields
from hotstart.adapters._triton.manager import Interceptor
from hotstart.adapters._triton.package import (
    KNOBS,
    is_in_package,
    reason_for_own_cache,
    wrap_everywhere,
)
from hotstart.adapters.kit.compiler import compiler_identity, compiler_variables

_INPUTS = ("name", "library_dirs", "include_dirs", "libraries", "ccflags")


def attach(hooks: Hooks, on_load: Callable[[Any], None]) -> None:
    build = hooks.module("triton.runtime.build")
    # Newer releases have several public functions, which all end in the private one.
    parameters: tuple[str, ...]
    if hasattr(build, "_compile_so"):
        name, parameters = "_compile_so", ("src", "src_path", *_INPUTS, "load_module", "language")
    else:
        name, parameters = "compile_module_from_src", ("src", *_INPUTS)
    signature = inspect.signature(hooks.expect(build, name, parameters))
    interceptor = Interceptor(hooks, build)
    # A stub is never unloaded, and some callers are given only its path.
    entries: dict[bytes, object] = {}

    def compile_stub(original: Original, *args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs).arguments
        key = None if reason_for_own_cache(hooks) else _key(hooks, build, arguments)
        call = functools.partial(original, *args, **kwargs)
        if key is None:
            return interceptor.bypass(call)
        stub, manager = interceptor.run(call, lambda: key)
        if manager is not None:
            entries.setdefault(key.digest, manager.entry)
        on_load(stub)
        return stub

    wrap_everywhere(hooks, build, name, compile_stub)


def _key(hooks: Hooks, build: Any, arguments: dict[str, Any]) -> hotstart.Key | None:
    """None for a build with inputs that the key would miss, or on a machine with no compiler."""
    libraries = arguments.get("libraries") or []
    if _has_foreign_inputs(hooks, arguments) or any(name.endswith(".a") for name in libraries):
        return None
    language = arguments.get("language", "c")
    try:
        if hasattr(build, "_find_compiler"):
            command = build._find_compiler(language)
        else:
            command = os.environ.get("CC") or shutil.which("gcc") or "clang"
        compiler = compiler_identity(hooks.cache, command, language=language)
    except (OSError, RuntimeError, subprocess.CalledProcessError):
        return None
    # Triton passes no -march, so the CPU's features do not count. Nor do the libraries' folders:
    # a stub names a library, and the dynamic linker finds it.
    return hotstart.Key(
        "triton.stub",
        function=arguments["name"],
        source=arguments["src"],
        language=language,
        libraries=list(libraries),
        compiler=compiler,
        variables=compiler_variables(command),
        libc=list(platform.libc_ver()),
        python=[platform.python_version(), sys.abiflags, sysconfig.get_config_var("EXT_SUFFIX")],
        **triton_fields(hooks),
    )


def _has_foreign_inputs(hooks: Hooks, arguments: dict[str, Any]) -> bool:
    settings = hooks.module(KNOBS).build
    if settings.impl or settings.backend_dirs or arguments.get("ccflags"):
        return True
    folders = list(arguments.get("include_dirs") or ())
    if (source := arguments.get("src_path")) and len(os.listdir(os.path.dirname(source))) > 1:
        folders.append(os.path.dirname(source))
    return not all(folder is None or is_in_package(hooks, folder) for folder in folders)
