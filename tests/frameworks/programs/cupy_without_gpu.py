"""Stands in for the two parts of CuPy's compiler that ask the driver: the device and the loader."""

import os
from types import SimpleNamespace

import probe
from cupy.cuda import compiler


class Module:
    def load(self, binary):
        self.binary = binary

    def _set_mapping(self, mapping):
        self.mapping = mapping


def _counted(program, options):
    probe.compiling("program")
    return _compile(program, options)


_compile, compiler.nvrtc.compileProgram = compiler.nvrtc.compileProgram, _counted
compiler._get_arch_for_options_for_nvrtc = compiler._get_arch_for_options_for_nvrtc.__wrapped__
compiler.function = SimpleNamespace(Module=Module)


def module_of(source, options=(), **keywords):
    """As `RawModule` and CuPy's own kernels get theirs."""
    return compiler._compile_module_with_cache(
        source,
        ("--std=c++17", *options),
        arch=os.environ.get("PROBE_ARCH", "90"),
        use_bundled_headers=True,
        use_toolkit_headers=True,
        **keywords,
    )
