"""CuPy's compiles with NVRTC. See docs/reference/other-jits.md."""

import contextlib
import contextvars
import dataclasses
import functools
import inspect
import json
import os
from pathlib import Path
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit import kernels
from hotstart.adapters.kit.libraries import library_digest
from hotstart.adapters.kit.scoped import set_variable

# CuPy puts each source alone into a new temporary directory.
_TEMPORARY = "/nonexistent/kernel.cu"


@dataclasses.dataclass
class _Module:
    """One that CuPy is looking up in its own cache, or compiling."""

    is_stored: bool = False


_module: contextvars.ContextVar[_Module | None] = contextvars.ContextVar("cupy", default=None)


def attach(hooks: Hooks) -> None:
    hooks.feature("kernels", _attach, tested=("14.3.0",))


def _attach(hooks: Hooks) -> None:
    compiler = hooks.module("cupy.cuda.compiler")
    if compiler.runtime.is_hip:
        return
    program_class = hooks.expect(compiler, "_NVRTCProgram")
    disk = hooks.expect(compiler, "_DiskKernelCacheBackend")
    parameters: tuple[str, ...] = ("source", "options", "arch", "backend")
    signature = inspect.signature(hooks.expect(compiler, "_compile_with_cache_cuda", parameters))
    nvrtc = functools.cache(lambda: _nvrtc_digests(hooks, compiler._get_nvrtc_version()[0]))

    def create(
        original: Original,
        program: Any,
        src: Any,
        name: Any = "default_program",
        headers: Any = (),
        include_names: Any = (),
        *args: Any,
        **kwargs: Any,
    ) -> None:
        original(program, src, name, headers, include_names, *args, **kwargs)
        names, texts = map(os.fsdecode, include_names), map(os.fsdecode, headers)
        program.hotstart_headers = tuple(zip(names, texts, strict=True))

    accepted: set[object] = set()

    def compile_program(
        original: Original, program: Any, options: Any = (), log_stream: Any = None
    ) -> Any:
        def compile() -> dict[str, bytes]:
            code, names = original(program, options, None)
            try:
                log = compiler.nvrtc.getProgramLog(program.ptr)
            except UnicodeDecodeError as error:
                log = error.object.decode(errors="replace")
            return {
                "code": code,
                "names": json.dumps(names, sort_keys=True).encode(),
                "log": log.encode(),
            }

        def accepts(text: str) -> bool:
            question = (text, tuple(options), headers)
            if question not in accepted:
                names, texts = ([each[i] for each in headers] for i in (0, 1))
                with contextlib.suppress(compiler.CompileException):
                    original(program_class(text, "question.cu", texts, names), options, None)
                    accepted.add(question)
            return question in accepted

        module = _module.get() or _Module()
        module.is_stored = False
        file = _TEMPORARY if os.path.isabs(program.name) else program.name
        headers = program.hotstart_headers
        entry, module.is_stored = kernels.get_or_compile(
            hooks.cache.for_adapter("cupy"),
            "cupy.kernel",
            kernels.Source(program.src, file, tuple(options), headers, kernels.NVRTC_VARIABLES),
            compile,
            # LTO IR holds the temporary file's name, in a form that cannot be compared.
            audit=False if program.method == "lto" else None,
            accepts=accepts,
            output=program.method,
            name_expressions=sorted(program.name_expressions or ()),
            nvrtc=nvrtc(),
        )
        if log_stream is not None:
            log_stream.write(entry.text("log"))
        return bytes(entry["code"]), json.loads(entry.text("names"))

    def compile_module(original: Original, *args: Any, **kwargs: Any) -> Any:
        """What takes more than NVRTC stays in CuPy's cache, as do sources that are to be saved."""
        given = signature.bind(*args, **kwargs).arguments
        is_more = (
            given.get("backend", "nvrtc") != "nvrtc"
            or given.get("jitify")
            or "-DCUPY_USE_JITIFY" in given["options"]
            or compiler._is_cudadevrt_needed(given["options"])
            or compiler._get_bool_env_variable("CUPY_CACHE_SAVE_CUDA_SOURCE", False)
        )
        with set_variable(_module, None if is_more else _Module()):
            return original(*args, **kwargs)

    # So does what cannot be stored here. It has other names, so that no older file answers first.
    def load(original: Original, backend: Any, name: str) -> Any:
        return original(backend, f"unshared-{name}" if _module.get() else name)

    def save(original: Original, backend: Any, name: str, *contents: Any) -> None:
        module = _module.get()
        if not (module and module.is_stored):
            original(backend, f"unshared-{name}" if module else name, *contents)

    parameters = ("self", "src", "name", "headers", "include_names")
    hooks.wrap(program_class, "__init__", create, parameters)
    hooks.wrap(program_class, "compile", compile_program, ("self", "options", "log_stream"))
    hooks.wrap(compiler, "_compile_with_cache_cuda", compile_module)
    hooks.wrap(disk, "load", load, ("self", "name"))
    hooks.wrap(disk, "save", save, ("self", "name"))


def _nvrtc_digests(hooks: Hooks, major: int) -> list[str]:
    """Of the library that is loaded, and of the built-in headers beside it."""
    mapped = (line.split(None, 5)[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    (library,) = {Path(path) for path in mapped if f"/libnvrtc.so.{major}" in path}
    builtins = {each.resolve() for each in library.parent.glob(f"libnvrtc-builtins.so.{major}*")}
    return [library_digest(hooks.cache, str(each)) for each in (library, *sorted(builtins))]
