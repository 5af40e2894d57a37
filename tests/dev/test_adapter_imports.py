"""The built-in adapters use only what an adapter of another package could."""

import ast
from pathlib import Path

import pytest

ADAPTERS = Path(__file__).parents[2] / "python/hotstart/adapters"
BUILT_IN = sorted({path.stem for path in ADAPTERS.glob("_[a-z]*")} - {"_hooks"} | {"neuron"})
# One framework compiles through another, and so its keys have that one's settings.
BUILDS_ON = {"_torch": "_triton", "_numba": "_llvm_options", "neuron": "_neuron"}


def private_names(adapter, source):
    own = [f"hotstart.adapters.{name}." for name in (adapter, BUILDS_ON.get(adapter))]
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value).removeprefix("self._").removeprefix("self.")
            if owner in ("hotstart", "hooks", "hooks.cache") and node.attr[:2] != "__":
                names.append(f"hotstart.{node.attr}")
    ours = (name for name in names if name.startswith("hotstart."))
    return [name for name in ours if "._" in name and not f"{name}.".startswith(tuple(own))]


@pytest.mark.parametrize("adapter", BUILT_IN)
def test_an_adapter_uses_nothing_private(adapter):
    files = [*(ADAPTERS / adapter).rglob("*.py"), *ADAPTERS.glob(f"{adapter}.py")]
    assert files
    assert [name for path in files for name in private_names(adapter, path.read_text())] == []


@pytest.mark.parametrize(
    "source",
    [
        "from hotstart import _native",
        "import hotstart._log",
        "from hotstart.adapters._numba import attach",
        "self._hooks.cache._cache",
    ],
)
def test_each_kind_of_private_use_is_found(source):
    assert private_names("_jax", source)
