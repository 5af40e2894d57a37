"""CuPy, the CUDA driver and numba.cuda, which have no adapter, on a GPU."""

import dataclasses

import pytest
from subjects.numba_subject import SUBJECT

pytestmark = pytest.mark.only_on("cuda")

CASES = dataclasses.replace(SUBJECT, files=("cuda_cases.py",))


@pytest.fixture
def on_new_host(new_machine, tmp_path):
    """The compiles of a run on a host that shares only a remote with the others."""
    (remote := tmp_path / "remote").mkdir()

    def run(*arguments, **options):
        machine = new_machine(CASES)
        outcome = machine.run(arguments=arguments, HOTSTART_REMOTE=remote.as_uri(), **options)
        return outcome.check(allow="restored").compiles

    return run


@pytest.mark.parametrize(
    ("case", "variable"), [("arrays", "CUPY_CACHE_DIR"), ("driver", "CUDA_CACHE_PATH")]
)
def test_a_cache_directory_spares_another_host_its_compiles(on_new_host, case, variable):
    assert on_new_host(case, run_options=("--dir", variable))
    assert on_new_host(case, run_options=("--dir", variable)) == []


def test_a_persistent_function_keeps_cupys_binaries(on_new_host):
    compiles = [on_new_host("persistent", factor) for factor in ("2", "3", "2")]
    assert compiles == [["nvrtc"], ["nvrtc"], []]


def test_numba_cuda_keeps_its_own_cache(new_machine):
    machine = new_machine(CASES)
    compiles = [machine.run(arguments=["numba_cuda"]).check().compiles for _ in range(2)]
    assert compiles == [["triple"], []]
