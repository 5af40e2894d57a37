"""What libraries leave to chance, and which therefore differs between two equal processes."""

import re
import sys
from collections.abc import Collection

# An object's own `hash()`, kept for later.
_KEPT_HASH = re.compile(r"_(m|cached_)?hash(_?(code|value|cache))?")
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
    if name in _OF_EACH_CLASS and issubclass(type(value), dict):
        return InAnyOrder(value)
    is_hash = (value is None or type(value) is int) and _KEPT_HASH.fullmatch(name)
    return None if is_hash or _RANDOM.get(name) in packages else value
