"""Parts of the keys for vLLM and Helion that need neither. tests/frameworks has the real ones."""

import functools
import importlib
from types import SimpleNamespace

import pytest
from fake_machine import machine as machine

from hotstart.adapters import _helion, _vllm
from hotstart.adapters.kit.code import Walk

PASSES = """
    def logged(call):
        def wrapped(*arguments):
            return call(*arguments)
        return wrapped

    def helper(): pass

    class Pattern:
        @logged
        def apply(self): pass
"""
PLUGIN = """
    def scaled(factor):
        return lambda: factor
"""


@pytest.fixture
def modules(machine, monkeypatch):
    machine.write("site-packages/vllm/__init__.py")
    machine.write("site-packages/vllm/passes.py", PASSES)
    machine.write("site-packages/plugin.py", PLUGIN)
    monkeypatch.syspath_prepend(machine.root / "site-packages")
    return importlib.import_module("vllm.passes"), importlib.import_module("plugin")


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
    "partial": lambda _passes, plugin, n: functools.partial(plugin.scaled, n),
    "cached": lambda _passes, _plugin, n: functools.cache(own(n)),
    "object": lambda _passes, _plugin, n: Own(n),
    "method": lambda _passes, _plugin, n: Own(n).__call__,
}


@pytest.mark.parametrize("patch", PATCHES)
@pytest.mark.parametrize("in_class", [False, True])
def test_a_patch_of_vllms_passes_counts_however_it_is_wrapped(modules, patch, in_class):
    passes, plugin = modules
    assert list(_vllm._patches_in(vars(passes))) == []

    def described(number):
        owner, name = (passes.Pattern, "apply") if in_class else (passes, "helper")
        setattr(owner, name, PATCHES[patch](passes, plugin, number))
        return Walk.field_of(list(_vllm._patches_in(vars(passes))))

    assert described(1) == described(1) != described(2)


def test_helions_tuning_for_one_kind_of_tpu_does_not_serve_another(machine):
    device = SimpleNamespace(type="tpu")
    machine.add_tpu("0x006f")
    v6e = _helion._device(device)
    machine.add_tpu("0x005e")
    assert _helion._device(device) != v6e
