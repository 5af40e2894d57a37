"""CuTe DSL, whose `cute.compile` uses no cache of its own. See docs/reference/other-jits.md."""

import functools
import inspect
import os
import re
import sys
from typing import Any

import hotstart
from hotstart.adapters import Hooks, Original
from hotstart.adapters.kit import mlir
from hotstart.adapters.kit.libraries import library_digest
from hotstart.adapters.kit.scoped import set_attribute

_COMPILER = "cutlass.base_dsl.compiler"
_NATIVE = "cutlass._mlir._mlir_libs._cutlass_ir"
# With these options the compile itself writes files or messages.
_WRITES = re.compile(r"dump-|-path=|print-")
_REPORTS = ("collect_compiler_diagnostics", "remark_output", "warnings_as_errors")
_WITHOUT_LINES = ("preserve-line-info=false", "enable-assertions=false")


def attach(hooks: Hooks) -> None:
    if _COMPILER in sys.modules:  # CUTLASS's older Python package has the same name.
        hooks.feature("kernels", _attach, tested=("4.9.1",))


def _attach(hooks: Hooks) -> None:
    compiler = hooks.expect(hooks.module(_COMPILER), "Compiler")
    signature = inspect.signature(hooks.expect(compiler, "compile", ("self", "module", "pipeline")))
    native = hooks.module(_NATIVE).__file__
    build = functools.cache(lambda: library_digest(hooks.cache, native))

    def compile_module(original: Original, *args: Any, **kwargs: Any) -> Any:
        options = signature.bind(*args, **kwargs).arguments
        module, pipeline = options["module"], options["pipeline"]
        is_refused = os.environ.get("CUTE_DSL_NO_CACHE", "").lower() in ("1", "true", "on", "yes")
        if is_refused or _WRITES.search(pipeline) or any(map(options.get, _REPORTS)):
            return original(*args, **kwargs)
        is_plain = all(option in pipeline for option in _WITHOUT_LINES)
        lowered = mlir.lower(
            hooks.cache.for_adapter("cutlass"),
            "cutlass.module",
            module,
            pipeline,
            lambda: original(*args, **kwargs),
            keeps_lines=options.get("enable_debug_info", False) or not is_plain,
            build=build(),
        )
        if lowered is not module:
            _move(lowered, module)
        return module

    cached = hooks.wrap(compiler, "compile", compile_module)

    @functools.wraps(cached)
    def compile_then_call_hook(provider: Any, *args: Any, **kwargs: Any) -> Any:
        """The hook adds the wrapper for TVM FFI from Python's objects, so a hit needs it too."""
        hook = provider._post_compile_hook
        with set_attribute(provider, "_post_compile_hook", None):
            module = cached(provider, *args, **kwargs)
        if hook:
            hook(module)
        return module

    hooks.expect(compiler(None, None), "_post_compile_hook")
    hooks.replace(compiler, "compile", compile_then_call_hook)
    dsl = hooks.expect(hooks.module("cutlass.base_dsl.dsl"), "BaseDSL")
    hooks.wrap(dsl, "compile_and_jit", _pass_on_a_miss)
    # Its own files would answer first, by a hash that lacks the linked libraries' content.
    backend = hooks.module("cutlass.base_dsl.compile_backend")
    for name in ("load_cache_from_path", "dump_cache_to_path"):
        hooks.replace(backend, name, lambda *args, **kwargs: None)


def _pass_on_a_miss(original: Original, *args: Any, **kwargs: Any) -> Any:
    """The DSL would report it as an internal error of its own."""
    try:
        return original(*args, **kwargs)
    except Exception as error:
        if isinstance(error.__context__, hotstart.MissError):
            raise error.__context__ from None
        raise


def _move(source: Any, module: Any) -> None:
    """Callers expect the module to be lowered in place."""
    for operation in list(module.body.operations):
        operation.erase()
    for operation in list(source.body.operations):
        module.body.append(operation)
    attributes, new = module.operation.attributes, source.operation.attributes
    for name in list(attributes):
        del attributes[name]
    for name in new:
        attributes[name] = new[name]
