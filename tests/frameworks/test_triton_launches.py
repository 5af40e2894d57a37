"""The Triton adapter on the way to the GPU: stubs, loading and autotuning."""

import dataclasses
import os
import subprocess

import pytest
from harness import PROGRAMS, Machine, race
from subjects.triton_subject import SUBJECT
from test_triton import own_cache, run

import hotstart

LAUNCHES = dataclasses.replace(SUBJECT, files=("triton_launches.py", "triton_spies.py"))
TIMINGS = ["timing double"] * 2


@pytest.fixture(scope="module")
def subject(tmp_path_factory, device):
    if device == "cuda":
        return LAUNCHES
    library = tmp_path_factory.mktemp("libcuda") / "libcuda.so.1"
    flags = ["-shared", "-fPIC", f"-Wl,-soname,{library.name}"]
    subprocess.run(["gcc", *flags, PROGRAMS / "triton_libcuda.c", "-o", library], check=True)
    return dataclasses.replace(LAUNCHES, environment={"TRITON_LIBCUDA_PATH": str(library.parent)})


@pytest.fixture(scope="module")
def launched(subject, tmp_path_factory, device):
    machine = Machine(subject, tmp_path_factory.mktemp("launched"), device)
    assert {"double", "stub cuda_utils"} <= set(run(machine, "plain").compiles)
    return machine


@pytest.fixture
def machine(subject, launched, new_machine):
    machine = new_machine(subject)
    machine.copy_store_from(launched)
    return machine


def test_a_store_alone_launches_and_later_launches_cost_what_stocks_do(machine):
    ours = run(machine, "plain", PROBE_MODE="time", HOTSTART_REQUIRE_HIT="1")
    stock = run(machine, "plain", PROBE_MODE="time", hotstart=False)

    assert ours.compiles == []
    assert ours.results[0]["later_functions"] == stock.results[0]["later_functions"]


def test_one_process_tunes_for_all_with_that_model_of_gpu(machine):
    outcomes = [o.check(allow="waiting") for o in race([machine] * 3, arguments=["tuned"])]

    assert sorted(c for outcome in outcomes for c in outcome.compiles) == ["double", *TIMINGS]
    assert run(machine, "tuned_on_another_model").compiles == TIMINGS
    assert run(machine, "tuned_without_caching").compiles == TIMINGS


def test_an_audit_of_stubs_and_timings_finds_no_difference(machine):
    run(machine, "tuned")

    assert {"stub cuda_utils", *TIMINGS} <= set(run(machine, "tuned", HOTSTART_AUDIT="1").compiles)
    assert machine.stats()["mismatches"] == 0


def test_ranks_that_meet_while_tuning_do_not_wait_for_each_other(machine):
    os.mkfifo(machine.root / "meeting")
    job = {"WORLD_SIZE": "2", "MEETING_PLACE": str(machine.root / "meeting")}
    with (
        machine.start(arguments=["tuned_with_a_collective"], RANK="0", **job) as first,
        machine.start(arguments=["tuned_with_a_collective"], RANK="1", **job) as second,
    ):
        for rank in (first, second):
            assert rank.finish().check(allow="waiting").compiles[-2:] == TIMINGS


def test_a_binary_that_the_driver_refuses_is_compiled_again_at_once(subject, new_machine):
    machine = new_machine(subject)
    run(machine, "store_code_for_another_gpu")

    outcome = machine.run(arguments=["plain"]).check(allow="refused")

    assert "double" in outcome.compiles
    assert run(machine, "plain").compiles == []


def test_a_function_that_was_launched_before_install_is_served_too(machine):
    before = hotstart.Cache(dir=machine.store).stats().entries
    run(machine, "installed_after_a_launch", hotstart=False)

    assert len(own_cache(machine, "double.cubin")) == 1
    assert hotstart.Cache(dir=machine.store).stats().entries > before
