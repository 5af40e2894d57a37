"""The real wheels, on their CPU device. Unless a test names a release, it is 2.7."""

import os
import shutil

import pytest

# PyTorch/XLA's own key leaves this out.
FLAG = "set:XLA_EXPERIMENTAL:nonzero"


def test_a_second_run_loads_every_graph_even_from_a_moved_cache(run, tmp_path):
    cold = run("graph:4", "graph:5")
    shutil.move(tmp_path / "first", tmp_path / "second")
    warm = run("graph:4", "graph:5", "graph:6", host="second")

    assert cold.counts == cold.summary == (0, 2)
    assert warm.counts == warm.summary == (2, 1)
    assert cold.warnings == warm.warnings == []
    assert not os.path.exists(warm.processes[0]["path"])


def test_hosts_share_their_graphs_through_a_remote(run, tmp_path):
    remote = {"HOTSTART_REMOTE": f"file://{tmp_path}/remote"}
    (tmp_path / "remote").mkdir()
    run("graph:4", host="first", **remote)
    run("graph:5", host="second", **remote)

    assert run("graph:4", "graph:5", host="third", **remote).counts == (2, 0)


def test_a_variable_counts_even_if_it_is_set_after_the_import(run):
    run("graph:4")

    assert run(FLAG, "graph:4").counts == (0, 1)
    assert run("graph:4", XLA_EXPERIMENTAL="nonzero").counts == (1, 0)


def test_a_variable_that_native_code_sets_counts(run):
    native = FLAG.replace("set:", "setenv:")
    run("graph:4")

    assert run(native, "graph:4").counts == (0, 1)
    assert run(native, "graph:4").counts == (1, 0)


def test_a_graph_that_is_forced_after_a_native_change_loads_no_earlier_file(run):
    run("forced")

    assert run(FLAG.replace("set:", "forced:")).counts == (0, 1)
    assert run("forced").counts == (1, 0)


@pytest.mark.parametrize("steps", [("patched", "graph:4"), ("graph:4", "patched")])
def test_an_environment_that_is_put_back_changes_nothing(run, steps):
    assert run(*steps).summary == (0, 1)
    assert run(*steps).summary == (1, 0)


def test_dynamo_traces_none_of_the_hooks(run):
    run("traced")
    warm = run("traced")

    assert warm.counts == (1, 0)
    assert warm.warnings == []


def test_a_graph_belongs_to_the_variables_that_it_was_compiled_under(run):
    run("graph:4", FLAG, "graph:5")

    assert run("graph:4", FLAG, "graph:5").counts == (2, 0)
    assert run("graph:5", FLAG, "graph:4").counts == (0, 2)


def test_another_label_has_graphs_of_its_own(run):
    run("graph:4")

    assert run("graph:4", options=["--label", "other"]).counts == (0, 1)


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_each_worker_has_a_directory_of_its_own(run, method):
    cold, warm = run(f"workers:{method}"), run(f"workers:{method}")

    assert cold.counts == (0, 2)
    assert warm.counts == warm.summary == (2, 0)
    assert len({process["path"] for process in warm.processes}) == 3
    assert warm.warnings == []


def test_a_process_that_never_exits_in_order_has_still_published(run):
    run("graph:4", "die")

    assert run("graph:4").counts == (1, 0)


def test_a_damaged_cache_costs_one_compile(run, tmp_path):
    run("graph:4")
    for entry in (tmp_path / "first").glob("v1/??/*"):
        if b"directory.file" in entry.read_bytes():
            entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))

    healing = run("graph:4")

    assert healing.counts == (0, 1)
    assert healing.total("PersistentCacheDeserializeFailure") == 0
    assert run("graph:4").counts == (1, 0)


def test_a_file_that_the_framework_refuses_is_reported_and_replaced(run):
    run("graph:4", "cut")

    healing = run("graph:4")

    assert healing.counts == (0, 1)
    assert ["refused 1 of the 1" in warning for warning in healing.warnings] == [True]
    assert run("graph:4").counts == (1, 0)


def test_a_directory_that_the_user_names_is_left_to_them(run, tmp_path):
    own = tmp_path / "own"

    by_call = run(f"own-cache:{own}", "graph:4")
    by_variable = run("graph:4", XLA_PERSISTENT_CACHE_PATH=str(own))

    assert (by_call.counts, by_variable.counts) == ((0, 1), (1, 0))
    assert by_call.processes[0]["path"] == by_variable.processes[0]["path"] == str(own)
    assert by_variable.summary == (0, 0)


@pytest.mark.parametrize("release", ["2.7.0", "2.9.0"])
def test_configure_xla_prepares_a_runtime_that_runs(run, release):
    assert run("graph:4", "configured", release=release).counts == (0, 1)


def test_a_disabled_cache_gives_no_directory(run):
    outcome = run("graph:4", HOTSTART_DISABLE="1")

    assert outcome.processes[0]["path"] is None
    assert (outcome.warnings, outcome.summary) == ([], None)


def test_a_child_with_a_disabled_cache_stays_out_of_its_parents_directory(run):
    *children, parent = run("set:HOTSTART_DISABLE:1", "workers:spawn").processes

    assert [child["path"] for child in children] == [None, None]
    assert parent["path"] is not None


@pytest.mark.parametrize("release", ["2.8.1", "2.9.0"])
def test_a_release_that_cannot_load_its_own_files_gets_a_warning_and_no_directory(run, release):
    outcome = run("graph:4", release=release)

    assert [f"{release} cannot load" in warning for warning in outcome.warnings] == [True]
    assert outcome.processes[0]["path"] is None
    assert outcome.summary == (0, 0)


@pytest.mark.parametrize("release", ["2.8.1", "2.9.0"])
def test_such_a_release_is_found_out_by_its_counters_if_it_is_not_listed(run, release):
    run("unlisted", "graph:4", release=release)

    second = run("unlisted", "graph:4", release=release)

    assert second.total("PersistentCacheDeserializeFailure") == 1
    assert second.counts == second.summary == (0, 1)
    assert ["refused 1 of the 1" in warning for warning in second.warnings] == [True]
