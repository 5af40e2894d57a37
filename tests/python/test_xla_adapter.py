"""The adapter for PyTorch/XLA on a stand-in. tests/xla has the real wheels."""

import ctypes
import os
import pickle
import subprocess
from pathlib import Path

import pytest
from fake_machine import machine as machine

import hotstart
from hotstart.adapters.kit.process import LookupGate

NATIVE = """
_xla_computation_cache_is_initialized = lambda: False
_xla_counter_value = lambda name: 0
_xla_get_default_device = _xla_step_marker = _xla_sync_multi = _xla_warm_up_cache = lambda: None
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


@pytest.fixture
def start(machine):
    """Starts the adapter anew, and gives its directory."""
    machine.write("site/_XLAC.py", NATIVE)
    machine.write("site/torch_xla.py", "import _XLAC\n__version__ = '2.7.0'")

    def start():
        hotstart.uninstall()
        os.unsetenv("XLA_EXPERIMENTAL")
        hotstart.install("torch_xla")
        __import__("torch_xla")
        return Path(os.environ["XLA_PERSISTENT_CACHE_PATH"])

    yield start
    os.unsetenv("XLA_EXPERIMENTAL")


def set_in_libc(name, value):
    ctypes.CDLL(None).setenv(name.encode(), value.encode(), 1)


@pytest.mark.parametrize("change", [os.putenv, set_in_libc])
def test_a_variable_that_bypasses_os_environ_has_files_of_its_own(start, change):
    (start() / "plain").touch()
    for expected in ([], ["changed"]):
        directory = start()
        assert os.listdir(directory) == ["plain"]
        change("XLA_EXPERIMENTAL", "nonzero")
        __import__("_XLAC")._xla_step_marker()
        assert os.listdir(directory) == expected
        (directory / "changed").touch()
        hotstart.uninstall()


def test_the_hooked_functions_of_os_still_pickle(start):
    start()
    assert pickle.loads(pickle.dumps(os.putenv)) is os.putenv


def test_what_may_have_been_compiled_after_an_unseen_change_is_not_published(start):
    directory = start()
    set_in_libc("XLA_EXPERIMENTAL", "nonzero")
    (directory / "graph").touch()
    assert os.listdir(start()) == []


def load(tmp_path, body):
    path = tmp_path / "library.so"
    source = f"#include <sys/stat.h>\nint finds(const char *path) {{ struct stat s; {body} }}"
    command = ["cc", "-shared", "-fPIC", "-Wl,-z,now,-z,relro", "-xc", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path, ctypes.CDLL(path)


def test_a_library_finds_no_file_after_an_unseen_change_even_if_that_is_undone(start, tmp_path):
    path, library = load(tmp_path, "return stat(path, &s) == 0;")
    LookupGate.divert(path)
    (start() / "graph").write_text("plain")
    graph = start() / "graph"
    set_in_libc("UNRELATED", "1")
    assert library.finds(bytes(graph))

    set_in_libc("XLA_EXPERIMENTAL", "nonzero")
    assert not library.finds(bytes(graph))
    assert library.finds(bytes(path))
    graph.write_text("other")
    ctypes.CDLL(None).unsetenv(b"XLA_EXPERIMENTAL")
    assert not library.finds(bytes(graph))

    __import__("_XLAC")._xla_step_marker()
    assert library.finds(bytes(graph))
    assert graph.read_text() == (start() / "graph").read_text() == "plain"


def test_a_library_whose_lookups_cannot_be_seen_is_refused(tmp_path):
    path, _ = load(tmp_path, "return 0;")
    with pytest.raises(hotstart.UsageError, match="cannot see which files"):
        LookupGate.divert(path)
