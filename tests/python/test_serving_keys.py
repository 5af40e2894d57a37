"""Parts of the keys for vLLM and Helion that need neither. tests/frameworks has the real ones."""

import functools
import importlib
from types import SimpleNamespace

import pytest
from fake_machine import machine as machine

from hotstart.adapters import _helion, _vllm
from hotstart.adapters.kit import patches, tables
from hotstart.adapters.kit.code import Walk

PASSES = """
    def logged(call):
        def wrapped(*arguments):
            return call(*arguments)
        return wrapped

    LIMIT, chosen, _calls = 8, None, {}
    sizes = {90: {2: 64}}

    def helper(): pass

    def choose(
        size=8,
    ):
        global chosen
        chosen = _calls[size] = helper

    STEPS = [helper]

    class Pattern:
        kinds = set()

        @logged
        def apply(self): pass
"""
PLUGIN = """
    def scaled(factor):
        return lambda: factor

    class First: pass

    class Second: pass

    class Scaler:
        def __init__(self, factor): self.factor = factor
        def __call__(self): return self.factor
"""


@pytest.fixture
def modules(machine, monkeypatch):
    machine.write("site-packages/vllm/__init__.py")
    machine.write("site-packages/vllm/passes.py", PASSES)
    machine.write("site-packages/vllm/platforms.py", "class Cpu: pass\ncurrent_platform = Cpu()")
    machine.write("site-packages/plugin.py", PLUGIN)
    monkeypatch.syspath_prepend(machine.root / "site-packages")
    monkeypatch.setattr(patches, "_originals", {})
    monkeypatch.setattr(patches, "_functions", {})
    monkeypatch.setattr(_vllm, "_patches", _vllm._Patches())
    passes = importlib.import_module("vllm.passes")
    hooks = SimpleNamespace(
        saw_import_of=bool, when_each_imported=lambda _is_wanted, note: note(passes)
    )
    patches.watch_compiler(hooks, "vllm", _vllm._is_vllms, tables.is_never_written)
    return passes, importlib.import_module("plugin")


def own(number):
    return lambda: number


class Own:
    def __init__(self, number):
        self.number = number

    def __call__(self):
        return self.number


PATCHES = {
    "function": lambda _passes, _plugin, n: own(n),
    "under vLLM's decorator": lambda passes, _plugin, n: passes.logged(own(n)),
    "a plugin's closure": lambda _passes, plugin, n: plugin.scaled(n),
    "a plugin's object": lambda _passes, plugin, n: plugin.Scaler(n),
    "partial": lambda _passes, plugin, n: functools.partial(plugin.scaled, n),
    "cached": lambda _passes, _plugin, n: functools.cache(own(n)),
    "object": lambda _passes, _plugin, n: Own(n),
    "method": lambda _passes, _plugin, n: Own(n).__call__,
}


def described():
    return Walk.field_of(_vllm._changes())


@pytest.mark.parametrize("patch", PATCHES)
@pytest.mark.parametrize("name", ["apply", "helper", "chosen"])
def test_a_patch_of_vllm_counts_however_it_is_wrapped(modules, patch, name):
    passes, plugin = modules
    assert _vllm._changes() == []

    def patched(number):
        owner = passes.Pattern if name == "apply" else passes
        setattr(owner, name, PATCHES[patch](passes, plugin, number))
        return described()

    assert patched(1) == patched(1) != patched(2)


CHANGES = {
    "a constant": "passes.LIMIT = n",
    "a table in a table": "passes.sizes[90][2] = n",
    "a table of functions": "passes.STEPS[0] = [passes.choose, passes.logged][n - 1]",
    "a class's table": "passes.Pattern.kinds.add(n)",
    "its function in another's place": "passes.helper = [passes.choose, passes.logged][n - 1]",
    "a default": "passes.choose.__defaults__ = (n,)",
    "one of a plugin's classes": "passes.Pattern = [plugin.First, plugin.Second][n - 1]",
    "the platform": "platforms.current_platform.is_cuda = own(n)",
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_to_what_vllm_holds_counts(modules, change):
    def changed(n):
        names = {"passes": modules[0], "plugin": modules[1], "own": own, "n": n}
        exec(change, names | {"platforms": importlib.import_module("vllm.platforms")})
        return described()

    assert len({described(), changed(1), changed(2)}) == 3


def test_what_vllm_itself_changes_does_not_count(modules):
    modules[0].choose(1)
    assert _vllm._changes() == []


def test_helions_tuning_for_one_kind_of_tpu_does_not_serve_another(machine):
    device = SimpleNamespace(type="tpu")
    machine.add_tpu("0x006f")
    v6e = _helion._device(device)
    machine.add_tpu("0x005e")
    assert _helion._device(device) != v6e
