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
from hotstart.adapters.kit.rebind import rebind
from hotstart.adapters.kit.scoped import set_attribute

_COMPILER = "cutlass.base_dsl.compiler"
_NATIVE = "cutlass._mlir._mlir_libs._cutlass_ir"
# With these options the compile itself writes files or messages.
_WRITES = re.compile(r"dump-|-path=|print-")
# The end of a string in MLIR's bytecode that may name a library to link.
_LIBRARY = re.compile(rb"\w\.(a|bc|cubin|fatbin|ll|ltoir|o|ptx)\0")
_REPORTS = ("collect_compiler_diagnostics", "remark_output", "warnings_as_errors")
_WITHOUT_LINES = ("preserve-line-info=false", "enable-assertions=false")


def attach(hooks: Hooks) -> None:
    if _COMPILER in sys.modules:  # CUTLASS's older Python package has the same name.
        hooks.feature("kernels", _attach, tested=("4.9.1",))
        hooks.feature("stages", _attach_stages, tested=("4.9.1",))


def _attach(hooks: Hooks) -> None:
    compiler = hooks.expect(hooks.module(_COMPILER), "Compiler")
    signature = inspect.signature(hooks.expect(compiler, "compile", ("self", "module", "pipeline")))
    native = hooks.module(_NATIVE).__file__
    build = functools.cache(lambda: library_digest(hooks.cache, native))

    def compile_module(original: Original, *args: Any, **kwargs: Any) -> Any:
        options = signature.bind(*args, **kwargs).arguments
        module, pipeline = options["module"], options["pipeline"]
        if _must_compile(pipeline) or any(map(options.get, _REPORTS)):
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


def _attach_stages(hooks: Hooks) -> None:
    """`cute.compile_to` and `cutlass.compiler`, whose compiler does not tell how it was set up."""
    native = hooks.module(_NATIVE)
    compiler = hooks.expect(native, "CuteCompiler")
    save = hooks.expect(native, "serialize_compilation_artifact")
    load = hooks.expect(native, "deserialize_compilation_artifact")
    build = functools.cache(lambda: library_digest(hooks.cache, native.__file__))

    def note(original: Original, self: Any, *args: Any, name: str, **kwargs: Any) -> Any:
        words = [name, *args, *(f"{key}={value}" for key, value in kwargs.items())]
        self.calls = [*self.calls, " ".join(f"'{word}'" for word in words)]
        return original(self, *args, **kwargs)

    def compile_to(original: Original, self: Any, artifacts: Any, target: Any) -> Any:
        pipeline, source = "\n".join(self.calls), save(artifacts)
        if _must_compile(pipeline) or _LIBRARY.search(source):
            return original(self, artifacts, target)
        key = hotstart.Key(
            "cutlass.artifact",
            source=source,
            stage=str(target),
            host=hotstart.host(),
            build=build(),
            **mlir.pipeline_fields(pipeline),
        )
        with hooks.cache.for_adapter("cutlass").claim(key) as claim:
            if claim.entry is not None:
                return load(bytes(claim.entry["artifact"]))
            result = original(self, artifacts, target)
            claim.publish({"artifact": save(result)})
            return result

    noting = type(compiler)(compiler.__name__, (compiler,), {"calls": ()})
    for name in dir(compiler):
        if name.startswith(("add_", "set_")):
            hooks.wrap(noting, name, functools.partial(note, name=name))
    hooks.wrap(noting, "compile_to", compile_to)
    rebind(hooks, compiler, noting, name="CuteCompiler")


def _must_compile(pipeline: str) -> bool:
    is_refused = os.environ.get("CUTE_DSL_NO_CACHE", "").lower() in ("1", "true", "on", "yes")
    return is_refused or bool(_WRITES.search(pipeline))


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
