"""Reports the modules that XLA really compiles."""

import functools

import witness
from jax._src import compiler, config, xla_transform

_compile = compiler.backend_compile_and_load
_passes = set()


def _reason(backend, module, options):
    text = module.operation.get_asm(large_elements_limit=8)
    if (
        not config.enable_compilation_cache.value
        or config.compilation_cache_check_contents.value
        or options.executable_build_options.debug_options.xla_dump_to
        or any(name.startswith("xla_dump") for name, _ in options.env_option_overrides)
    ):
        return "switched off"
    if _passes or "@CustomSPMDPartitioning" in text or "@InspectSharding" in text:
        return "runs Python"
    return "no device" if type(backend).__name__ == "CompileOnlyPyClient" else ""


@functools.wraps(_compile)
def compile(backend, module, devices, options, *args, **kwargs):
    label, reason = module.operation.attributes["sym_name"].value, "error"
    try:
        result = _compile(backend, module, devices, options, *args, **kwargs)
        reason = _reason(backend, module, options)
        return result
    finally:
        witness.compiled(label, reason)


def _follow(name, change):
    original = getattr(xla_transform._xla, name)

    def followed(name, stage, *args, **kwargs):
        change((name, stage))
        return original(name, stage, *args, **kwargs)

    setattr(xla_transform._xla, name, followed)


compiler.backend_compile_and_load = compile
_follow("register_xla_transform", _passes.add)
_follow("clear_xla_transform", _passes.discard)
