"""Parts of the keys for vLLM and Helion that need neither. tests/frameworks has the real ones."""

import functools
import importlib
from types import SimpleNamespace

import pytest
from fake_machine import machine as machine

from hotstart.adapters import _helion, _vllm
from hotstart.adapters._vllm import state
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
    return Walk.digest_of(_vllm._now(None))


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


RUNTIME = """
    import time

    group, registry, _wraps, started = None, {}, True, None

    class Link:
        def __init__(self): self.disabled, self.port = False, time.time_ns()

    class Group:
        def __init__(self): self.size, self.link = 1, Link()
        def is_wide(self): return self.size > 1
        def reduce(self): return getattr(self, "by_operator", None)

    class Kernels:
        _enabled = False
        @classmethod
        def enable(cls, how): cls._enabled = how
        @classmethod
        def is_enabled(cls): return cls._enabled

    def start():
        global group, started
        group, started = Group(), time.time_ns()

    def set_wraps(how):
        global _wraps
        _wraps = how

    def register(function): registry["norm"] = function
    def all_reduce(): return group.reduce()
    def get_group(): return group
    def wraps(): return _wraps
"""
FUSION = """
    from vllm.runtime import Kernels, all_reduce, get_group, registry

    class Fusion:
        def __call__(self):
            from vllm.runtime import wraps

            group = get_group()
            all_reduce()
            return wraps(), Kernels.is_enabled(), group.is_wide(), group.link.disabled, registry
"""
SETTINGS = {
    "a variable": "runtime.set_wraps(n)",
    "a class's value": "runtime.Kernels.enable(n)",
    "a registry": "runtime.register(own(n))",
    "what a method reads": "runtime.group.size = n + 1",
    "an object in an object": "runtime.group.link.disabled = n",
}


@pytest.fixture
def runtime(machine, modules):
    machine.write("site-packages/vllm/runtime.py", RUNTIME)
    machine.write("site-packages/vllm/compilation/passes/fusion.py", FUSION)
    importlib.invalidate_caches()
    importlib.import_module("vllm.compilation.passes.fusion")
    runtime = importlib.import_module("vllm.runtime")
    runtime.start()
    return runtime


@pytest.mark.parametrize("is_used", [False, True])
@pytest.mark.parametrize("change", SETTINGS.values(), ids=SETTINGS)
def test_what_vllms_own_functions_set_counts_if_a_pass_leads_to_it(
    runtime, monkeypatch, change, is_used
):
    monkeypatch.setattr(state, "_is_used_by_others", lambda: is_used)

    def changed(n):
        exec(change, {"runtime": runtime, "own": own, "n": n})
        return described()

    assert len({described(), changed(1), changed(2)}) == 3


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        ("def main():\n from vllm.entrypoints.cli.main import main", False),
        ("# It works with vllm.\nimport os", False),
        ("def register():\n from vllm.runtime import group", True),
        ("import os, vllm", True),
        ("import importlib; importlib.import_module('vllm.runtime')", True),
    ],
)
def test_what_any_method_reads_counts_if_other_code_imports_vllm(
    machine, runtime, monkeypatch, source, counts
):
    machine.write("site-packages/caller.py", source)
    importlib.invalidate_caches()
    importlib.import_module("caller")
    monkeypatch.setattr(state, "is_foreign_module", lambda name: name == "caller")
    before = described()
    runtime.group.by_operator = True
    assert (described() != before) == counts


def test_what_no_pass_leads_to_does_not_count(modules, runtime):
    before = described()
    modules[0].choose(1)
    runtime.start()
    assert described() == before


def test_helions_tuning_for_one_kind_of_tpu_does_not_serve_another(machine):
    device = SimpleNamespace(type="tpu")
    machine.add_tpu("0x006f")
    v6e = _helion._device(device)
    machine.add_tpu("0x005e")
    assert _helion._device(device) != v6e
