"""Warp's modules, for the CPU and for CUDA. See docs/reference/other-jits.md."""

import contextlib
import functools
import inspect
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit import kernels
from hotstart.adapters.kit.files import ensure_file
from hotstart.adapters.kit.libraries import library_digest

_BUILD = "warp._src.build"
_IDLE = ("pch_dir", "use_precompiled_headers", "verbose")
_PLACE = re.compile(rb"(?m)^// .*\.py:\d+$")
_INCLUDE = re.compile(rb'#\s*include\s*"?([^"\n]*)')


def attach(hooks: Hooks) -> None:
    if "warp._src" in sys.modules:  # Many a program has a module of its own by this name.
        hooks.feature("modules", _Adapter, tested=("1.20.1",))


class _Adapter:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self._build = hooks.module(_BUILD)
        self._config = hooks.module("warp.config")
        self._home = Path(hooks.expect(self._build, "warp_home"))
        for name, parameters in (
            ("build_cpu", ("obj_path", "cpp_path")),
            ("build_cuda", ("cu_path", "arch", "output_path")),
        ):
            signature = inspect.signature(hooks.expect(self._build, name, parameters))
            hooks.wrap(self._build, name, functools.partial(self._compile, signature))
        hooks.wrap(self._build, "_build_lto_base", self._build_ir, ("lto_symbol", "compile_func"))
        module = hooks.expect(hooks.module("warp._src.context"), "Module")
        names = ("self", "device", "output_dir", "output_name")
        hooks.wrap(module, "_compile", self._fill_directory, names)

    def _compile(
        self, signature: inspect.Signature, original: Original, *args: Any, **kwargs: Any
    ) -> Any:
        fields = signature.bind(*args, **kwargs).arguments
        if fields.get("compile_time_trace") or not self._config.cache_kernels:
            return original(*args, **kwargs)
        is_cpu = "cpp_path" in fields
        names = ("cpp_path", "obj_path") if is_cpu else ("cu_path", "output_path")
        source, output = (Path(fields.pop(name)) for name in names)
        try:
            folders = self._build._get_extra_include_dirs(fields.pop("extra_include_dirs", ()))
        except ValueError:
            return original(*args, **kwargs)
        options = [f"-I{folder}" for folder in (self._home / "native", *folders)]
        options += fields.pop("extra_flags", "").split()
        if fields.get("lineinfo") or "debug" in (fields.get("mode"), fields.get("config")):
            options.append("-g")

        def compile() -> dict[str, bytes]:
            original(*args, **kwargs)
            return {"code": output.read_bytes()}

        text = _PLACE.sub(b"", source.read_bytes())
        library = "warp-clang.so" if is_cpu or fields.get("llvm_cuda") else "warp.so"
        entry, _ = kernels.get_or_compile(
            self._hooks.cache.for_adapter("warp"),
            "warp.module",
            # NVRTC is given no directory with the name, and so looks in the working one.
            kernels.Source(text, "module", tuple(options), (), kernels.NVRTC_VARIABLES),
            compile,
            output=output.suffix,
            build=self._digest_of(library),
            host=hotstart.host() if is_cpu else None,
            **{name: value for name, value in fields.items() if name not in _IDLE},
        )
        ensure_file(output, entry["code"])
        return None

    def _digest_of(self, library: str) -> str:
        return library_digest(self._hooks.cache, str(self._home / "bin" / library))

    def _build_ir(self, original: Original, symbol: str, compile: Any, *args: Any) -> Any:
        """That of one tile operation of MathDx, such as a product of matrices of some sizes."""
        captured = inspect.getclosurevars(compile).nonlocals
        variables = {n: v for n, v in os.environ.items() if n.startswith(kernels.NVRTC_VARIABLES)}
        fields = {"symbol": symbol, "arguments": repr(captured), "variables": variables}
        key = hotstart.Key("warp.operation", build=self._digest_of("warp.so"), **fields)

        def cached(paths: dict[str, str]) -> tuple[bool, dict[str, Any]]:
            with self._hooks.cache.for_adapter("warp").claim(key) as claim:
                if (entry := claim.entry) is None:
                    is_built, outputs = compile(paths)
                    if is_built:
                        numbers = {n: v for n, v in outputs.items() if not isinstance(v, bytes)}
                        files = {f"file{n}": Path(path).read_bytes() for n, path in paths.items()}
                        claim.publish(files | {"numbers": json.dumps(numbers).encode()})
                    return is_built, outputs
            outputs = {suffix: bytes(entry[f"file{suffix}"]) for suffix in paths}
            for suffix, path in paths.items():
                ensure_file(path, outputs[suffix])
            return True, outputs | json.loads(entry.text("numbers"))

        return original(symbol, cached if self._config.cache_kernels else compile, *args)

    def _fill_directory(self, original: Original, module: Any, *args: Any, **kwargs: Any) -> Any:
        """Warp's directory spares it generating the code, but Warp checks no file there.

        So it is used only while a seal fits its files. A module that includes headers of the
        program's gets none, since Warp's hash lacks those.
        """
        config, options = self._config, kwargs.get("options")
        if len(args) < 3 or not (args[2] and options and config.cache_kernels):
            return original(module, *args, **kwargs)
        device, folder, name, *rest = args
        folder = Path(folder)
        if folder.parent != Path(config.kernel_cache_dir) or not os.access(folder.parent, os.W_OK):
            return original(module, *args, **kwargs)
        files = [folder / name, folder / module._get_meta_name(block_dim=options["block_dim"])]
        seal = folder / f"{name}.seal"
        with contextlib.suppress(OSError):
            if seal.read_bytes() == _seal_of(files):
                return original(module, *args, **kwargs)
        with tempfile.TemporaryDirectory() as temporary:
            fresh = Path(temporary, folder.name)
            original(module, device, fresh, name, *rest, **kwargs)
            is_sealed = self._includes_only_warps(fresh, options)
            try:
                for file in fresh.iterdir():
                    ensure_file(folder / file.name, file.read_bytes())
                if is_sealed:
                    ensure_file(seal, _seal_of([fresh / file.name for file in files]))
            except OSError:
                return original(module, *args, **kwargs)
        return True

    def _includes_only_warps(self, folder: Path, options: dict[str, Any]) -> bool:
        sources = (file.read_bytes() for file in folder.iterdir() if file.suffix in (".cpp", ".cu"))
        names = {os.fsdecode(name) for text in sources for name in _INCLUDE.findall(text)}
        has_more = options["extra_cpu_include_dirs"] or options["extra_cuda_include_dirs"]
        has_more = has_more or re.search(r"(^|\s)-[iI]", options["cpu_compiler_flags"] or "")
        return not has_more and names <= set(os.listdir(self._home / "native"))


def _seal_of(files: list[Path]) -> bytes:
    contents = [file.read_bytes() for file in files]
    return hotstart.Key("warp.seal", files=contents, host=hotstart.host()).digest
