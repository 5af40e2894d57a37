"""Keeps the names that the import of Inductor's lowering would have bound, while it is put off.

A program may use `torch.nn.attention.flex_attention` after `torch.compile`, and never import it.
"""

import functools
import importlib
import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from hotstart.adapters import Hooks, Original
from hotstart.adapters._torch.inductor import COMPILE_FX
from hotstart.adapters.kit.foreign import is_foreign_module

# Those that are loaded by then and would gain a module. A test compares them with that import.
PACKAGES = frozenset(
    f"torch.{name}"
    for name in (
        *("_dynamo.repro", "_functorch._aot_autograd", "_inductor", "_inductor.codegen"),
        *("_inductor.codegen.rocm", "_inductor.compile_worker", "_inductor.fx_passes"),
        *("_inductor.runtime", "_library", "_native.ops.reductions", "ao.quantization"),
        *("fx.experimental", "fx.passes", "nn.attention", "utils"),
    )
)
NAMESPACES = ("inductor", "quantized_decomposed")
"""Of the operators that it would define."""


class Names:
    def __init__(self, hooks: Hooks) -> None:
        self._packages: list[ModuleType] = []
        hooks.when_imported(COMPILE_FX, self._withdraw)
        hooks.on_detach(self._withdraw)
        namespace = hooks.module("torch._ops")._OpNamespace
        hooks.wrap(namespace, "__getattr__", self._operator, ("self", "op_name"))

    def offer(self) -> None:
        """Call it where torch would have imported the lowering."""
        for name in PACKAGES & sys.modules.keys():
            package = sys.modules[name]
            if "__getattr__" not in vars(package):
                vars(package)["__getattr__"] = functools.partial(_module, name)
                self._packages.append(package)

    def _withdraw(self, *_: object) -> None:
        while self._packages:
            del vars(self._packages.pop())["__getattr__"]

    def _operator(self, original: Original, namespace: Any, name: str) -> Any:
        if self._packages and namespace.name in NAMESPACES and _is_for_the_program(2):
            importlib.import_module(COMPILE_FX)
        return original(namespace, name)


def _module(package: str, name: str) -> ModuleType:
    """torch may ask while it imports the lowering, and so gets only the module that it names."""
    is_import = sys._getframe(1).f_code.co_filename.startswith("<frozen importlib")
    if is_import or not (
        name.isidentifier() and name[:2] != "__" and find_spec(f"{package}.{name}")
    ):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    if _is_for_the_program(1):
        importlib.import_module(COMPILE_FX)
    return importlib.import_module(f"{package}.{name}")


def _is_for_the_program(own_frames: int) -> bool:
    return is_foreign_module(sys._getframe(own_frames + 1).f_globals.get("__name__"))
