"""What libraries leave to chance, and which therefore differs between two equal processes."""

import functools
import os
import re
import sys
from collections.abc import Collection

_BY_CHANCE = re.compile(
    r"(\w+)(?:: [^=\n]+)? = .*\b"
    r"(?:u?rand\w*|getpid|uuid[14]|now|time(?:_ns)?|monotonic|perf_counter)\("
)
# An object's own `hash()`, kept for later.
_KEPT_HASH = re.compile(r"_(m|cached_)?hash(_?(code|value|cache))?")
# The next two are by name, with the holder's package. SymPy gives some to each subclass, in any
# package. All that is not listed counts, so what is missing here costs hits and is never wrong.
# These tables' order is that of hashes or of imports.
_UNORDERED = {
    "_explicit_class_assumptions": "",
    "_prop_handler": "",
    "default_assumptions": "",
    "pytype_aval_mappings": "jax",
    "raw_jaxval_adders": "jax",
    "shard_arg_handlers": "jax",
    "allTypes": "numpy",
    "_METRIC_ALIAS": "scipy",
    "NATIVE_INPLACE_BINARY_MAP": "torch",
    "NATIVE_INPLACE_UNARY_MAP": "torch",
    "_builtin_table": "torch",
    "_registered_caches": "torch",
    "_type_handlers": "torch",
    "decompositions": "torch",
    "default_decompositions": "torch",
}
# SymPy deduces facts in a random order, and numbers its dummies from a random start.
_RANDOM = {"_assumptions": "sympy", "dummy_index": "sympy"}


class InAnyOrder:
    def __init__(self, table: object) -> None:
        self.table = table


def as_held(packages: Collection[str], name: str, value: object) -> object:
    """What counts of a value that a module, class or object of those packages has by that name."""
    if name in _UNORDERED and _UNORDERED[name] in ("", *packages):
        return InAnyOrder(value)
    is_hash = (value is None or type(value) is int) and _KEPT_HASH.fullmatch(name)
    return None if is_hash or _RANDOM.get(name) in packages else value


@functools.lru_cache(maxsize=4096)
def set_by_chance(module: str) -> frozenset[str]:
    """The names that get their values from the clock or from randomness."""
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    if not (file and file.endswith(".py") and os.path.isfile(file)):
        return frozenset()
    with open(file, errors="replace") as source:
        return frozenset(match[1] for line in source if (match := _BY_CHANCE.match(line.lstrip())))
