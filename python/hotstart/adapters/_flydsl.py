"""FlyDSL. See docs/reference/other-jits.md."""

import dataclasses
import functools
import os
import sys
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit import mlir
from hotstart.adapters.kit.libraries import library_digest

_JIT = "flydsl.compiler.jit_function"
_REPORTS = ("dump_asm", "dump_ir", "print_after_all", "print_origin_ir")


def attach(hooks: Hooks) -> None:
    def wait(hooks: Hooks) -> None:
        hooks.when_imported(_JIT, functools.partial(_attach, hooks))

    hooks.feature("kernels", wait, tested=("0.5.0",))


def _attach(hooks: Hooks, jit: Any) -> None:
    settings, build = hooks.expect(jit, "env"), hooks.expect(jit, "_flydsl_key")
    variables = hooks.expect(jit, "_cache_invalidating_env_values")
    # Its own key lacks the options that `llvm_options` sets round a call.
    defaults: dict[str, object] = {}
    llvm_options: dict[str, object] = {}

    def set_option(original: Original, name: str, value: object) -> Any:
        before = original(name, value)
        llvm_options[name] = value
        if defaults.setdefault(name, before) == value:
            del llvm_options[name]
        return before

    def compile_module(original: Original, owner: type, asm: str, **options: Any) -> Any:
        run = functools.partial(original, owner, asm, **options)
        if not settings.runtime.enable_cache or any(getattr(settings.debug, n) for n in _REPORTS):
            return run()
        config = dataclasses.asdict(options["config"])
        return mlir.lower(
            hooks.cache.for_adapter("flydsl"),
            "flydsl.module",
            jit.ir.Module.parse(asm),
            ",".join(config.pop("fragments")),
            run,
            keeps_lines=settings.debug.enable_debug_info,
            llvm_options=llvm_options | (config.pop("llvm_opts") or {}),
            settings=dict(variables()),
            is_external=config["external"],
            build=build(),  # First, since it loads the backend.
            linker=linker(),
        )

    def linker() -> str | None:
        rocdl = sys.modules.get("flydsl._mlir._mlir_libs._mlirDialectsFlyROCDL")
        path = os.path.join(rocdl.rocm_path(), "llvm/bin/ld.lld") if rocdl else ""
        return library_digest(hooks.cache, path) if os.path.isfile(path) else None

    def own_key(original: Original, *args: Any, **kwargs: Any) -> Any:
        """Its directory stays in use, since programs fill it to ship it."""
        key = original(*args, **kwargs)
        return hotstart.Key("flydsl", it=key, options=llvm_options).hex() if llvm_options else key

    native = hooks.module("flydsl._mlir._mlir_libs._mlirDialectsFly")
    for kind in ("bool", "int", "str"):
        hooks.wrap(native, f"set_llvm_option_{kind}", set_option)
    hooks.wrap(jit.MlirCompiler, "compile", compile_module, ("cls", "asm", "func_name", "config"))
    hooks.wrap(jit, "_artifact_cache_key", own_key)
