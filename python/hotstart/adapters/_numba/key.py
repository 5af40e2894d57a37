"""The key of one Numba compile."""

import functools
import re
import sys
from importlib.util import find_spec
from typing import Any

import hotstart
from hotstart.adapters._numba.graph import Graph
from hotstart.adapters._numba.origin import FOUNDATION
from hotstart.adapters._numba.unit import declared_locals
from hotstart.adapters.kit.code import Walk, library_named

# Types that stand for a function or a class have its address in their names.
_ADDRESS = re.compile(r" at 0x[0-9a-f]+|#[0-9a-f]+")


def function_fields(
    name: str, args: Any, graph: Graph, flags: Any, locals: Any, settings: str, codegen: Any
) -> dict[str, object]:
    return {
        "function": name,
        "signature": _ADDRESS.sub("", ", ".join(map(str, args))),
        "types": graph.signature.hex(),
        "locals": _ADDRESS.sub("", repr(declared_locals(locals))),
        "settings": settings,
        "code": graph.code.hex(),
        **{f"uses.{each}": value for each, value in graph.parts.items()},
        "versions": _versions(),
        "target": list(codegen.magic_tuple()),
        **{f"option.{each}": Walk.field_of(getattr(flags, each)) for each in flags.options},
    }


def function_key(fields: dict[str, object], subject: str) -> hotstart.Key:
    return hotstart.Key("numba", **fields).about(subject)


def wrapper_key(kernel: hotstart.Key, name: str, symbol: str, layout: str) -> hotstart.Key:
    """The loop around a gufunc's kernel. Its symbol names one compile of that kernel."""
    return hotstart.Key(
        "numba-gufunc", function=name, kernel=kernel.hex(), symbol=symbol, layout=layout
    )


@functools.cache
def _versions() -> dict[str, object]:
    versions: dict[str, object] = {name: sys.modules[name].__version__ for name in FOUNDATION}
    # A patched build keeps its number.
    versions |= {f"{name}_files": library_named(name) for name in ("numba", "llvmlite")}
    versions["llvm"] = sys.modules["llvmlite.binding"].llvm_version_info
    versions["python"] = sys.version.split()[0]
    versions["optimize"] = sys.flags.optimize  # Numba's own overloads have assertions.
    versions["hash"] = repr(sys.hash_info)
    versions["has_scipy"] = find_spec("scipy") is not None  # Linear algebra calls into it.
    return versions
