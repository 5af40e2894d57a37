"""What libraries leave to chance, and which therefore differs between two equal processes."""

import ctypes
import mmap
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property, lru_cache
from types import FunctionType

from hotstart._fingerprint.bytecode import summarize
from hotstart._fingerprint.upkeep import is_listed, settled

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_mincore = ctypes.PyDLL(None).mincore
_mincore.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p
# All that is not listed below counts, so what is missing here costs hits and is never wrong.
# These tables' order is that of hashes or of imports. They are by module.
_UNORDERED = {
    "jax._src.ad_util": "raw_jaxval_adders",
    "jax._src.core": "pytype_aval_mappings",
    "jax._src.dtypes": "_types_whose_dtype_should_not_be_canonicalized",
    "jax._src.interpreters.pxla": "shard_arg_handlers",
    "numpy._core.numerictypes": "allTypes",
    "scipy.spatial.distance": "_METRIC_ALIAS",
    "torch._dynamo.variables.builder": "SourcelessBuilder._type_handlers",
    "torch._functorch.compilers": "default_decompositions",
    "torch._inductor.codegen.cutedsl.cutedsl_template": "CuteDSLTemplate.all_templates",
    "torch._inductor.codegen.flydsl.flydsl_template": "FlyDSLTemplate.all_templates",
    "torch._inductor.decomposition": "decompositions",
    "torch._inductor.lowering": "lowerings _maybe_layout_constraints",
    "torch._inductor.select_algorithm": (
        "extern_kernels ExternKernelChoice._registry TritonTemplate.all_templates"
    ),
    "torch._inductor.utils": "_registered_caches",
    "torch.jit._builtins": "_builtin_table",
    "torch.masked.maskedtensor.binary": "NATIVE_INPLACE_BINARY_MAP",
    "torch.masked.maskedtensor.unary": "NATIVE_INPLACE_UNARY_MAP",
}
# So is that of these, which SymPy gives to each of its subclasses, in any package.
_OF_EACH_CLASS = frozenset({"_explicit_class_assumptions", "_prop_handler", "default_assumptions"})
# SymPy deduces facts in a random order, and numbers its dummies from a random start. Numba
# numbers a function by how many it has compiled before.
_RANDOM = {
    "_assumptions": "sympy",
    "_base_dummy_index": "sympy",
    "dummy_index": "sympy",
    "unique_id": "numba",
    "unique_name": "numba",
}
_WRAPS_FOR_A_MISS = "hotstart._observer.events"
ONLY_KEEP_WORK = frozenset({"jax", "sympy"})
"""The objects in their memos follow from the arguments alone, and differ with what has run."""


class InAnyOrder:
    def __init__(self, table: object) -> None:
        self.table = table


def unordered_tables() -> dict[int, InAnyOrder]:
    """Those that are loaded, by id, since they have many names."""
    found = {}
    for module in _UNORDERED.keys() & sys.modules.keys():
        for path in _UNORDERED[module].split():
            table: object = sys.modules[module]
            for name in path.split("."):
                table = getattr(table, "__dict__", {}).get(name)
            if table is not None:
                found[id(table)] = InAnyOrder(table)
    return found


def as_held(packages: Collection[str], name: str, value: object) -> object:
    """What counts of a value that a module, class or object of those packages has by that name."""
    if type(value) is FunctionType and value.__globals__.get("__name__") == _WRAPS_FOR_A_MISS:
        return vars(value).get("__wrapped__", value)
    if name in _OF_EACH_CLASS and issubclass(type(value), dict):
        return InAnyOrder(value)
    if type(value) is defaultdict and "sympy" in packages:  # Each deduction adds empty rows.
        return InAnyOrder([row for row in value.items() if row[1] != set()])
    if name.lower().endswith("pid") and type(value) is int and value == os.getpid():
        return "this process"
    for package in packages:
        value = settled(package, name, value)
    return None if _RANDOM.get(name) in packages else value


def is_kept_work(kind: type, name: str, value: object) -> bool:
    """Whether that attribute of an object only keeps what follows from the others."""
    if is_listed(str(kind.__module__).partition(".")[0], name):
        return True
    for base in kind.__mro__:
        if type(vars(base).get(name)) is cached_property:
            return str(base.__module__).partition(".")[0] in ONLY_KEEP_WORK
    if "hash" not in name or not (value is None or type(value) is int):
        return False
    return _is_own_hash(kind, name)


@lru_cache(maxsize=4096)
def _is_own_hash(kind: type, name: str) -> bool:
    """Whether `__hash__` reads that attribute, and a method gives it what `hash` returns."""
    members = (each for base in kind.__mro__ for each in vars(base).values())
    codes = [each.__code__ for each in members if type(each) is FunctionType]
    users = [code for code in codes if name in code.co_names]
    calls = (use for code in users for use in summarize(code).uses if use.is_global)
    return any(c.co_name == "__hash__" for c in users) and any(use.name == "hash" for use in calls)


def is_id(number: int) -> bool:
    return number > 1 << 40 and _is_address(number)


def _is_address(number: int) -> bool:
    """Whether this process has memory there."""
    page = number - number % mmap.PAGESIZE
    return number < 1 << 57 and _mincore(page, 1, ctypes.create_string_buffer(1)) == 0


def without_addresses(text: str) -> str:
    return _ADDRESS.sub(lambda match: "" if _is_address(int(match[0], 16)) else match[0], text)
