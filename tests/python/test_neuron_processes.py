"""The Neuron adapter across processes, on the stand-in for the SDK."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from fake_machine import machine as machine
from fake_neuron import STAND_IN
from fake_neuron import sdk as sdk

import hotstart

RESULT = """("transposed by 2.0.1+abc with ['--target=trn1']", 'stub of transposed')\n"""

# The log's line about the wait is how the test knows that a process has joined the queue.
RACER = """
import logging, sys
sys.path.append({stand_in!r})
import model_builder
from hotstart.adapters.neuron import neff_cache

logging.basicConfig(level="DEBUG", format="%(message)s")
with neff_cache():
    print(model_builder.{build}("transposed"))
"""


@pytest.fixture
def next_compiler(sdk, tmp_path_factory):
    """Waits for a compiler to start, and returns the connection on which it waits for a byte."""
    os.environ["STAND_IN_GATE"] = str(tmp_path_factory.mktemp("gate") / "s")
    with socket.create_server(os.environ["STAND_IN_GATE"], family=socket.AF_UNIX) as gate:
        gate.settimeout(120)
        yield lambda: gate.accept()[0]


@pytest.mark.parametrize(
    ("build", "count", "killed"), [("trace", 8, False), ("trace", 8, True), ("jit", 3, True)]
)
def test_processes_on_one_graph_compile_once_and_one_replaces_a_killed_holder(
    sdk, start_python, next_compiler, tmp_path, build, count, killed
):
    os.environ.update(HOTSTART_LOG="debug", TMPDIR=str(tmp_path))
    racers = [start_python(RACER.format(stand_in=str(STAND_IN), build=build)) for _ in range(count)]
    compiler = next_compiler()
    (holder,) = (racer for racer in racers if racer.pid in sdk.compilers())
    for racer in racers:
        assert racer is holder or any("waiting for" in line for line in racer.stderr)

    if killed:
        holder.kill()
        racers.remove(holder)
        with compiler:  # The orphan is still running when the lease passes on.
            compiler = next_compiler()
    with compiler:
        compiler.send(b"!")

    assert [racer.communicate(timeout=120)[0] for racer in racers] == [RESULT] * len(racers)
    assert len(set(sdk.compilers())) == sdk.compiles == 1 + killed


def test_hotstart_run_caches_a_program_that_never_mentions_it(sdk):
    package = Path(hotstart.__file__).parent
    path = os.pathsep.join([str(package.parents[1] / "bin"), *os.get_exec_path()])
    os.environ["PYTHONPATH"] = os.pathsep.join([str(STAND_IN), str(package.parent)])
    program = "from model_builder import *; print(trace('transposed')); jit('other')"
    command = [shutil.which("hotstart", path=path), "run", "--", sys.executable, "-c", program]

    cold, warm = (subprocess.run(command, capture_output=True, text=True) for _ in range(2))

    assert cold.stdout == warm.stdout == RESULT
    assert cold.stderr.startswith("hotstart: 0 hits, 2 compiles")
    assert warm.stderr.startswith("hotstart: 2 hits, 0 compiles")
    assert sdk.compiles == 2


def test_without_a_workdir_the_neff_outlasts_the_block_but_not_the_process(sdk, run_python):
    program = f"""
        import sys
        sys.path.append({str(STAND_IN)!r})
        import model_builder as sdk
        from hotstart.adapters.neuron import neff_cache

        artifacts = sdk.HloArtifacts(sdk.HloModuleProto("a"))
        with neff_cache():
            made = [sdk.generate_neff(artifacts, inline_weights_to_neff=i) for i in (0, 0, 1)]
        for (path,) in made:
            assert open(path).read().startswith("a ")
            print(path)
    """

    paths = set(run_python(program).split())

    assert (len(paths), sdk.compiles) == (3, 2)
    assert not any(Path(path).parent.exists() for path in paths)
