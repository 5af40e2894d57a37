"""What every adapter promises, checked on each real framework."""

import os
import re
import shutil
import signal
from dataclasses import dataclass

import pytest
import servers
from harness import Machine, Outcome, is_close, race
from programs import probe
from subjects import all_subjects

import hotstart


@dataclass
class Reference:
    """One cold run, and the machine that it left warm. Tests copy from it and change nothing."""

    machine: Machine
    outcome: Outcome


SUBJECTS = [
    *all_subjects(),
    *(pytest.param(each, marks=pytest.mark.ecosystem) for each in all_subjects(ecosystem=True)),
]


@pytest.fixture(scope="module", params=SUBJECTS, ids=lambda subject: subject.name)
def cold(request, tmp_path_factory, device):
    root = tmp_path_factory.mktemp(request.param.name)
    machine = Machine(request.param, root, device)
    yield Reference(machine, machine.run().check())
    shutil.rmtree(root)


@pytest.fixture
def machine(cold, new_machine):
    """A machine with nothing in its store or in the framework's directories."""
    return new_machine(cold.machine.subject)


@pytest.fixture
def warm_machine(cold, machine):
    """A machine with a copy of the cold run's store, and nothing else."""
    machine.copy_store_from(cold.machine)
    return machine


def files_below(*directories):
    found = (path for directory in directories for path in directory.rglob("*"))
    return sorted(path for path in found if path.is_file() and not path.is_symlink())


def cut_short(files):
    assert files
    for path in files:
        mode = path.stat().st_mode
        path.chmod(0o600)
        os.truncate(path, path.stat().st_size // 2)
        path.chmod(mode)


@pytest.mark.in_slice
def test_a_cold_run_compiles_and_says_so(cold):
    _, compiles = cold.outcome.summary
    assert cold.outcome.compiles
    assert compiles > 0
    assert [name for name in cold.machine.stored_names() if cold.machine.subject.name in name]


@pytest.mark.in_slice
def test_four_cold_processes_do_the_compiles_of_one(cold, new_machine):
    machines = [new_machine(cold.machine.subject) for _ in range(4)]
    for machine in machines:
        machine.store = machines[0].store
    # Two share the framework's directories as well, like the ranks on one host.
    machines[1].framework_directory = machines[0].framework_directory

    outcomes = [outcome.check(allow="waiting") for outcome in race(machines)]

    compiles = sorted(label for outcome in outcomes for label in outcome.compiles)
    assert compiles == cold.outcome.compiles


def test_four_cold_hosts_do_the_compiles_of_one_and_a_fifth_does_none(cold, new_machine):
    *hosts, fifth = (new_machine(cold.machine.subject) for _ in range(5))

    with servers.start("redis") as server:
        remote = {"HOTSTART_REMOTE": server.url, "HOTSTART_TIMEOUT": "60s"}
        outcomes = [outcome.check(allow="waiting") for outcome in race(hosts, **remote)]
        last = fifth.run(HOTSTART_REQUIRE_HIT="1", **remote).check()

    compiles = sorted(label for outcome in outcomes for label in outcome.compiles)
    assert compiles == cold.outcome.compiles
    assert last.compiles == []


@pytest.mark.in_slice
def test_a_second_run_compiles_nothing(cold):
    outcome = cold.machine.run().check()

    assert outcome.compiles == []
    assert outcome.summary[1] == 0


@pytest.mark.in_slice
def test_a_moved_store_alone_is_enough_to_compile_nothing(warm_machine):
    outcome = warm_machine.run(HOTSTART_REQUIRE_HIT="1").check()

    hits, compiles = outcome.summary
    assert outcome.compiles == []
    assert hits > 0
    assert compiles == 0


@pytest.mark.in_slice
def test_audits_on_another_host_find_no_difference_and_are_no_misses(cold, warm_machine):
    outcome = warm_machine.run(HOTSTART_AUDIT="1", HOTSTART_REQUIRE_HIT="1").check()

    stats = warm_machine.stats()
    assert outcome.compiles == cold.outcome.compiles
    assert (stats["mismatches"], outcome.summary[1]) == (0, 0)
    assert stats["audits"] >= cold.outcome.summary[1]


def test_an_audit_finds_the_entries_whose_keys_lack_an_input(machine):
    machine.run(PROBE_BLIND_KEYS="1").check()
    machine.edit(*machine.subject.edit)

    outcome = machine.run(PROBE_BLIND_KEYS="1", HOTSTART_AUDIT="1").check(allow="an audit's")

    found = set(re.findall(r"the entry of (\S+)", "\n".join(outcome.warnings)))
    assert found == set(machine.subject.edit_changes)
    assert machine.run(PROBE_BLIND_KEYS="1").check().compiles == []


def test_require_hit_stops_a_cold_run_before_it_compiles(machine):
    outcome = machine.run(HOTSTART_REQUIRE_HIT="1")

    assert outcome.status != 0
    assert hotstart.MissError.__name__ in outcome.output
    assert outcome.compiles == []


def test_files_cut_short_cost_one_run_at_most(warm_machine):
    machine = warm_machine
    machine.run().check()
    damages = {
        "the framework's files": lambda: files_below(machine.framework_directory),
        "every other file": lambda: files_below(machine.store, machine.framework_directory)[::2],
        "all files": lambda: files_below(machine.store, machine.framework_directory),
    }
    for name, choose in damages.items():
        # An adapter may have no need to write anything in the framework's directories.
        if name == "the framework's files" and not choose():
            continue
        cut_short(choose())
        damaged = machine.run().check(quiet=False)
        assert not [line for line in damaged.warnings if "adapter" in line], name
        if damaged.compiles:
            assert name != "the framework's files"
            assert machine.run().check().compiles == [], name


def test_a_compile_that_raises_or_is_killed_leaves_nothing_in_the_way(cold, machine):
    # A lease that was left behind would now hold up the next run until the harness gives up.
    patient = {"HOTSTART_LEASE": "1h"}

    with machine.start(PROBE_MODE="raise", **patient) as failed:
        assert probe.FAILURE in failed.wait_for("raised")["error"]
        # That process lives on, so only its adapter can have given up its leases.
        with machine.start(PROBE_MODE="hang", **patient) as hanging:
            os.kill(hanging.wait_for("hanging")["pid"], signal.SIGKILL)
        recovered = machine.run(**patient).check(allow="lease")
        assert not failed.outcome().warnings

    assert recovered.compiles
    assert set(recovered.compiles) <= set(cold.outcome.compiles)


@pytest.mark.in_slice
def test_an_edit_gives_the_new_result_and_why_names_it_alone(cold, warm_machine):
    warm_machine.run().check()
    warm_machine.edit(*warm_machine.subject.edit)

    outcome = warm_machine.run().check()

    assert outcome.compiles
    assert not is_close(outcome.results[0]["actual"], cold.outcome.results[0]["actual"])
    why = warm_machine.why()
    explained = warm_machine.subject.edit_explained
    assert any(len(lines) == 1 and re.match(explained, lines[0]) for lines in why), why


def test_an_entry_is_not_served_to_a_lesser_target_and_why_names_it(warm_machine):
    assert warm_machine.run(**warm_machine.subject.lesser_target).check().compiles
    why = warm_machine.why()
    explained = warm_machine.subject.target_explained
    assert any(re.match(explained, line) for lines in why for line in lines), why


def test_a_framework_whose_hooks_have_changed_runs_on_its_own_cache(machine):
    outcome = machine.run(hotstart=False, PROBE_CHANGE_HOOK=machine.subject.hook)

    (warning,) = outcome.check(allow="does not fit").warnings
    assert machine.subject.name in warning
    assert files_below(machine.framework_directory)
    # torch imports Triton, whose adapter still fits.
    stored = {name for name in machine.stored_names() if machine.subject.name in name}
    # Their other features go on.
    assert stored <= {
        "torch.autograd",
        "torch.frame",
        "torch.graph",
        "torch.isa",
        "torch.includes",
        "torch.originals",
        "torch.source",
        "triton.key",
        "triton.ptxas",
        "triton.tool",
    }
    assert ("torch.graph" in stored) == (machine.subject.name == "torch")
