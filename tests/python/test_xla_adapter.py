"""The adapter for PyTorch/XLA on a stand-in. tests/xla has the real wheels."""

import os
from pathlib import Path

import pytest
from fake_machine import machine as machine

import hotstart

NATIVE = """
_xla_computation_cache_is_initialized = lambda: False
_xla_counter_value = lambda name: 0
"""


@pytest.mark.parametrize("moment", ["before", "after", "never"])
def test_nothing_is_stored_while_neuron_only_extracts_graphs(machine, moment):
    def directory():
        hotstart.install("torch_xla")
        __import__("torch_xla")
        return os.environ.get("XLA_PERSISTENT_CACHE_PATH")

    machine.write("site/_XLAC.py", NATIVE)
    machine.write("site/torch_xla.py", "import _XLAC\n__version__ = '2.7.0'")
    if moment == "before":
        os.environ["NEURON_EXTRACT_GRAPHS_ONLY"] = "1"
    path = directory()
    if moment == "after":
        os.environ["NEURON_EXTRACT_GRAPHS_ONLY"] = "1"
    if path is not None and os.path.isdir(path):
        Path(path, "graph").write_text("never compiled")
    hotstart.uninstall()
    os.environ.pop("NEURON_EXTRACT_GRAPHS_ONLY", None)

    assert Path(directory(), "graph").exists() == (moment == "never")


def test_a_flag_that_bypasses_os_environ_ends_the_sharing(machine):
    machine.write("site/_XLAC.py", NATIVE)
    machine.write("site/torch_xla.py", "import _XLAC\n__version__ = '2.7.0'")
    hotstart.install("torch_xla")
    __import__("torch_xla")
    os.environ["XLA_FLAGS"] = "--xla_cpu_enable_fast_math=false"
    assert os.path.isdir(path := os.environ["XLA_PERSISTENT_CACHE_PATH"])
    os.putenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")
    del os.environ["XLA_FLAGS"]
    assert not os.path.isdir(path)
    assert "XLA_PERSISTENT_CACHE_PATH" not in os.environ
