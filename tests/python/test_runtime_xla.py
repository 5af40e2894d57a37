"""Library discovery, `configure_xla` and `hotstart config --xla`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fake_machine import machine as machine

import hotstart
from hotstart.runtime import Library, configure_xla, find_library

CPU_FLAGS = "--xla_cpu_enable_fast_math=false --xla_gpu_force_compilation_parallelism=8"
TPU_FLAGS = (
    "--xla_latency_hiding_scheduler_rerun=1 --xla_tpu_prefer_async_allgather_to_allreduce=true "
    "--xla_tpu_enable_flash_attention=false"
)
V5_FLAGS = " --xla_enable_async_all_gather=true --xla_enable_async_collective_permute=true"
PLUGINS = "[torch_xla.plugins]\nnpu = npu_plugin:Plugin\n"


def test_importing_does_nothing(run_python, home, cache_dir):
    program = """
        import atexit, os, threading

        def state():
            return dict(os.environ), threading.active_count(), atexit._ncallbacks()

        import hotstart._native, logging, tempfile
        before = state()
        import hotstart.runtime
        print(state() == before)
    """

    assert run_python(program) == "True\n"
    assert not cache_dir.exists()
    assert not any(home.iterdir())


def test_a_library_is_the_users_else_bundled_else_installed(machine):
    def find():
        return find_library("TPU_X", bundled="frame/lib/x.so", installed="xlib/x.so")

    assert find() is None
    assert (machine.add_library("xlib/x.so"), "installed", "xlib") == find()
    assert (machine.add_library("frame/lib/x.so"), "bundled", "frame") == find()
    os.environ["TPU_X"] = ""
    assert find().source == "bundled"
    os.environ["TPU_X"] = "/no/such.so"
    assert find() == Library("/no/such.so", "variable", "TPU_X")


def test_a_library_may_be_named_by_an_absolute_path_but_not_by_a_submodule(machine):
    path = machine.write("x.so")

    assert find_library("TPU_X", bundled=path + "2", installed=path)[:2] == (path, "installed")
    with pytest.raises(hotstart.UsageError, match=r"'a\.b' is not a top-level package"):
        find_library("TPU_X", bundled="a.b/x.so")


def test_without_an_accelerator_it_sets_the_common_defaults_once(machine):
    machine.add_tpu("0x005e", vendor="0x8086")
    machine.add_tpu("0x0042")  # Google's network card.
    before = dict(os.environ)

    dry = configure_xla(dry_run=True)
    assert os.environ == before
    setup = configure_xla()

    assert setup == dry
    assert setup.changed == {
        "XLA_FLAGS": CPU_FLAGS,
        "TF_CPP_MIN_LOG_LEVEL": "1",
        "GRPC_VERBOSITY": "ERROR",
        "PJRT_DEVICE": "CPU",
    }
    assert (setup.tpu, setup.libraries, setup.plugins, setup.warnings) == (None, {}, {}, [])
    assert os.environ == before | setup.changed
    assert configure_xla().changed == {}


@pytest.mark.parametrize(
    ("pci_id", "tpu", "flags", "megacore"),
    [
        ("0x0027", "v3", TPU_FLAGS, None),
        ("0x005e", "v4", TPU_FLAGS, "megacore_dense"),
        ("0x0062", "v5p", TPU_FLAGS + V5_FLAGS, None),
        ("0x0063", "v5e", TPU_FLAGS + V5_FLAGS, None),
        ("0x006f", "v6e", TPU_FLAGS, None),
    ],
)
def test_each_generation_of_tpu_gets_its_defaults(machine, pci_id, tpu, flags, megacore):
    machine.add_tpu(pci_id)
    library = machine.add_library("libtpu/libtpu.so")

    setup = configure_xla()

    assert (setup.tpu, setup.device) == (tpu, "TPU")
    assert os.environ["LIBTPU_INIT_ARGS"] == flags
    assert os.environ.get("TPU_MEGACORE") == megacore
    assert os.environ["ALLOW_MULTIPLE_LIBTPU_LOAD"] == "1"
    assert os.environ["PTXLA_TPU_LIBRARY_PATH"] == library
    assert "TPU_LIBRARY_PATH" not in os.environ


def test_the_users_choices_all_stay(machine):
    machine.add_tpu("0x005e")
    machine.add_library("torch_xla/lib/libtpu.so")
    machine.add_library("libneuronxla/libneuronpjrt.so")
    flags = "--xla_cpu_enable_fast_math  --x='a  b'"
    os.environ.update(
        XLA_FLAGS=flags,
        LIBTPU_INIT_ARGS=TPU_FLAGS.replace("=1", "=3"),
        TF_CPP_MIN_LOG_LEVEL="0",
        GRPC_VERBOSITY="DEBUG",
        ALLOW_MULTIPLE_LIBTPU_LOAD="0",
        TPU_MEGACORE="legacy",
        TPU_LIBRARY_PATH=machine.write("mine.so"),
        NEURON_LIBRARY_PATH="/no/such.so",
        PJRT_DEVICE="CPU",
    )

    setup = configure_xla()

    assert setup.changed == {"XLA_FLAGS": flags + " --xla_gpu_force_compilation_parallelism=8"}
    assert setup.libraries["libtpu"].origin == "TPU_LIBRARY_PATH"
    assert setup.warnings == ["NEURON_LIBRARY_PATH names '/no/such.so', which is not a file"]


def test_the_bundled_libtpu_comes_before_the_package_and_needs_a_tpu_to_be_the_default(machine):
    machine.add_library("libtpu/libtpu.so")
    bundled = machine.add_library("torch_xla/lib/libtpu.so")

    setup = configure_xla()

    assert setup.libraries == {"libtpu": Library(bundled, "bundled", "torch_xla")}
    assert setup.device == "CPU"


def test_neurons_library_is_found_where_its_package_says(machine):
    library = machine.write("elsewhere/libneuronpjrt.so")
    machine.write("site/libneuronxla/__init__.py")
    machine.write(
        "site/libneuronxla/libneuronpjrt_path.py", f"libneuronpjrt_path = lambda: {library!r}"
    )

    changed = configure_xla().changed

    assert (changed["NEURON_LIBRARY_PATH"], changed["PJRT_DEVICE"]) == (library, "NEURON")


def test_a_neuron_package_that_does_not_import_is_as_good_as_none(machine):
    machine.write("site/libneuronxla/__init__.py", "raise OSError('no driver')")

    assert configure_xla().device == "CPU"


@pytest.mark.parametrize(
    ("variables", "device"),
    [({"GPU_NUM_DEVICES": "2"}, "CUDA"), ({"PJRT_SELECT_DEFAULT_DEVICE": "0"}, None)],
)
def test_variables_steer_the_default_device(variables, device):
    os.environ.update(variables)

    assert configure_xla().device == os.environ.get("PJRT_DEVICE") == device


def test_plugins_come_from_entry_points_unless_switched_off(machine):
    machine.install("npu", entry_points=PLUGINS)
    machine.write("site/npu_plugin.py", "class Plugin: pass")

    setup = configure_xla(dry_run=True)

    assert setup.changed["PJRT_DYNAMIC_PLUGINS"] == "1"
    assert "npu_plugin" not in sys.modules
    assert setup.plugins["NPU"].load().__name__ == "Plugin"
    os.environ["XLA_REGISTER_INSTALLED_PLUGINS"] = "0"
    assert configure_xla().plugins == {}
    assert "PJRT_DYNAMIC_PLUGINS" not in os.environ


def test_each_warning_is_returned_always_and_logged_once(machine, monkeypatch, caplog):
    machine.add_tpu("0x005e")
    machine.install("tensorflow")
    monkeypatch.setitem(sys.modules, "torch_xla", None)
    deprecated = ["XLA_USE_FP16", "XLA_DOWNCAST_FP16", "XLA_USE_32BIT_LONG"]
    os.environ.update(dict.fromkeys(deprecated, "1"))

    warnings = configure_xla(dry_run=True).warnings
    assert caplog.messages == []
    configure_xla(), configure_xla()

    assert caplog.messages == [f"hotstart: {warning}" for warning in warnings]
    subjects = ["no libtpu.so", *deprecated, "tensorflow-cpu", "already imported"]
    for subject, warning in zip(subjects, warnings, strict=True):
        assert subject in warning


def test_the_cpu_build_of_tensorflow_is_no_conflict(machine):
    machine.install("tensorflow-cpu")

    assert configure_xla().warnings == []


def test_a_file_of_flags_is_left_alone(machine):
    path = os.environ["XLA_FLAGS"] = machine.write("flags.txt", "--a=1")

    assert "XLA_FLAGS names a file" in configure_xla().warnings[0]
    assert os.environ["XLA_FLAGS"] == path


def test_an_open_quote_is_an_error_that_changes_nothing(machine):
    machine.add_tpu("0x005e")
    os.environ["LIBTPU_INIT_ARGS"] = '--a="x'
    before = dict(os.environ)

    with pytest.raises(hotstart.UsageError, match=r"LIBTPU_INIT_ARGS: .* never closed"):
        configure_xla()
    assert os.environ == before


DEBUGGED = r"""
import os, signal, sys
from hotstart.runtime import configure_xla

configure_xla(), configure_xla()
with open(os.environ["XLA_FNTRACKER_FILE"], "a") as file:
    for tag, line in [("nonzero", 9), ("item", 3), ("item", 3)]:
        file.write(f"[TAG {tag} From Thread {line}]\nPython Frames:\n  step (train.py:{line})\n\n")
        file.write("C++ Frames:\n*** Begin stack trace ***\n  f (x.cc:1)\n")
"""
SUMMARY = """\
hotstart: operations that XLA did not lower: 3
     2 x item
           step (train.py:3)
     1 x nonzero
           step (train.py:9)
"""


@pytest.fixture
def debugged(start_python, tmp_path):
    """Runs DEBUGGED and `ending`, and returns the status and stderr."""
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    os.environ.update(PT_XLA_DEBUG="1", TMPDIR=str(temporary))

    def run(ending):
        process = start_python(DEBUGGED + ending)
        errors = process.communicate(timeout=120)[1]
        assert not any(temporary.iterdir())
        return process.returncode, errors

    return run


def test_the_debug_summary_comes_once_and_keeps_the_exit_status(debugged):
    assert debugged("os.fork() or sys.exit(); os.wait(); sys.exit(7)") == (7, SUMMARY)


@pytest.mark.parametrize(
    "mishap",
    [
        "os.remove(os.environ['XLA_FNTRACKER_FILE'])",
        "os.environ['PT_XLA_DEBUG_FILE'] = os.environ['TMPDIR']",
        "signal.signal(signal.SIGPIPE, signal.SIG_DFL)\n"
        "reader, writer = os.pipe(); os.close(reader); os.dup2(writer, 2)",
    ],
)
def test_a_summary_that_fails_keeps_the_exit_status(debugged, mishap):
    assert debugged(mishap) == (0, "")


def test_the_users_own_debug_files_are_used_and_kept(debugged, tmp_path):
    records, summary = tmp_path / "records", tmp_path / "summary"
    os.environ.update(XLA_FNTRACKER_FILE=str(records), PT_XLA_DEBUG_FILE=str(summary))

    assert debugged("") == (0, "")
    assert summary.read_text() == SUMMARY
    assert records.exists()


@pytest.fixture
def config(machine):
    package = Path(hotstart.__file__).parent
    path = os.pathsep.join([str(package.parents[1] / "bin"), *os.get_exec_path()])
    os.environ["PYTHONPATH"] = os.pathsep.join([str(machine.site), str(package.parent)])
    os.environ["PATH"] = os.path.dirname(sys.executable)

    def run(*words):
        command = [shutil.which("hotstart", path=path), "config", *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    return run


def test_the_command_shows_the_dry_run(machine, config, home, tmp_path):
    library = machine.add_library("libtpu/libtpu.so")
    machine.install("npu", entry_points=PLUGINS)
    machine.write("site/sitecustomize.py", "print('noise')")
    os.environ.update(XLA_FLAGS="--a=\x1b", XLA_USE_FP16="1", PJRT_DEVICE="NPU")
    os.environ.update(PT_XLA_DEBUG="1", TMPDIR=str(home))

    text, report = config("--xla").stdout, json.loads(config("--xla", "--json").stdout)

    assert report["device"] == "NPU"
    flags = {"name": "XLA_FLAGS", "was": "--a=\x1b", "value": f"--a=\x1b {CPU_FLAGS}"}
    assert report["changed"][0] == flags
    assert report["libraries"] == [
        {"name": "libtpu", "source": "installed", "origin": "libtpu", "path": library}
    ]
    assert report["plugins"] == [{"name": "NPU", "entry_point": "npu_plugin:Plugin"}]
    assert "XLA_USE_FP16 is deprecated" in report["warnings"][-1]["text"]
    assert rf"--a=\x1b {CPU_FLAGS}" in text
    assert not any(home.iterdir())


def test_the_command_names_the_cause_of_a_failure(config):
    def failure(*words):
        done = config(*words)
        return f"{done.returncode} {done.stdout}{done.stderr}"

    assert re.match(r"2 .*--python needs --xla", failure("--python", sys.executable))
    assert re.match(r"1 .*/no/python", failure("--xla", "--python", "/no/python"))
    os.environ["XLA_FLAGS"] = "--a='x"
    assert re.match(r"2 .*XLA_FLAGS.*never closed", failure("--xla"))
    del os.environ["PYTHONPATH"]
    assert re.match(r"1 .*No module named 'hotstart'.*--python", failure("--xla"))
