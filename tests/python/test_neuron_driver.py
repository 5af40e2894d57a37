"""`neuronx-cc` as the current torch-neuronx starts it, on the stand-in for the SDK."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fake_machine import machine as machine
from fake_neuron import STAND_IN
from fake_neuron import sdk as sdk

import hotstart

PACKAGE = Path(hotstart.__file__).parent
SCRIPT = "import sys; from neuronxcc.driver.CommandDriver import main; sys.exit(main())"


@pytest.fixture
def neuronx_cc(sdk, tmp_path):
    """Compiles in a new folder, and returns the NEFF, or the status of a failure."""
    os.environ["PYTHONPATH"] = os.pathsep.join([str(STAND_IN), str(PACKAGE.parent)])

    def run(graph="a", flags="--target trn2 -O1", output="module.neff", **variables):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / "module.mlir").write_text(f";{graph}")
        words = f"compile module.mlir --framework XLA {flags} --output {output}".split()
        job = [PACKAGE.parents[1] / "bin/hotstart", "run", "--quiet", "--", sys.executable]
        done = subprocess.run(
            [*job, "-c", SCRIPT, *words],
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        assert done.stderr == ""
        return done.returncode or (folder / output).read_text()

    return run


@pytest.mark.parametrize("exits", ["", "1"])
def test_processes_on_one_module_compile_once_and_a_failure_is_not_kept(sdk, neuronx_cc, exits):
    assert neuronx_cc(STAND_IN_FAILS="1", STAND_IN_EXITS=exits) == 70

    with ThreadPoolExecutor() as pool:
        neffs = set(pool.map(lambda _: neuronx_cc(STAND_IN_EXITS=exits), range(3)))

    assert neffs == {"a by 2.0.1+abc with ['--framework', 'XLA', '--target', 'trn2', '-O1']"}
    assert sdk.compiles == 2


def test_the_key_covers_the_module_flags_target_and_variables(sdk, neuronx_cc):
    neuronx_cc()

    assert neuronx_cc("b").startswith("b by")
    assert "-O2" in neuronx_cc(flags="--target trn2 -O2")
    assert "trn3" in neuronx_cc(flags="--target trn3 -O1")
    neuronx_cc(NEURON_FUSE_SOFTMAX="1")
    neuronx_cc(TORCH_NEURONX_NEFF_CACHE_DIR="/elsewhere")

    assert sdk.compiles == 5


@pytest.mark.parametrize(
    "options",
    [
        {"graph": "custom_call @AwsNeuronCustomNativeKernel"},
        {"output": "graph.neff"},
        {"TORCH_NEURONX_NEFF_DISABLE_CACHE": "1"},
    ],
)
def test_some_commands_are_left_to_neuron(sdk, neuronx_cc, cache, options):
    assert neuronx_cc(**options) == neuronx_cc(**options)
    assert (sdk.compiles, cache.stats().entries) == (2, 0)
