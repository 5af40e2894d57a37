"""What the torch adapter does beyond the contract that all adapters share."""

import dataclasses
import os
import shutil
import socket

import pytest
from harness import Machine
from subjects.torch_subject import SCENARIOS, SUBJECT

INPUTS = dataclasses.replace(SUBJECT, files=("torch_inputs.py", "torch_spy.py"))
TUNING = dataclasses.replace(SUBJECT, files=("torch_tuning.py",))


@pytest.fixture(scope="module")
def first(tmp_path_factory, device):
    """A machine that has run `plain` from cold, and so has the probes and the header."""
    machine = Machine(SCENARIOS, tmp_path_factory.mktemp("torch") / "first", device)
    machine.cold = run(machine, "plain")
    yield machine
    shutil.rmtree(machine.root)


@pytest.fixture
def machine(first, new_machine):
    """Another machine with a copy of that store. It shares the header, which is slow to build."""
    return beside(first, new_machine(SCENARIOS))


@pytest.fixture
def inputs(first, new_machine):
    return beside(first, new_machine(INPUTS))


def beside(first, machine):
    machine.copy_store_from(first)
    variables = SUBJECT.environment | {"TMPDIR": str(first.framework_directory / "tmpdir")}
    machine.subject = dataclasses.replace(machine.subject, environment=variables)
    return machine


def run(machine, *arguments, **options):
    return machine.run(arguments=[str(argument) for argument in arguments], **options).check(
        allow="waiting"
    )


def run_elsewhere(machine, *arguments, **options):
    """Runs with the machine's store and nothing else."""
    shutil.rmtree(machine.framework_directory)
    return run(machine, *arguments, TMPDIR=str(machine.framework_directory / "tmpdir"), **options)


def details(outcome, event):
    return next(found for found in outcome.events if found["event"] == event)


def cut_short(files):
    assert files
    for file in files:
        os.truncate(file, file.stat().st_size // 2)


def test_every_shape_variant_is_kept_and_found_in_any_order(machine):
    short = run(machine, "shapes", 5, 6)
    assert short.compiles.count("graph") == 1
    assert "header" not in short.compiles
    assert run(machine, "shapes", 20, 7).compiles.count("graph") == 1
    warm = run_elsewhere(machine, "shapes", 30, 4)
    assert warm.compiles == []
    assert details(warm, "counters")["autograd_cache_hit"] == 2


def test_an_audit_at_another_size_finds_no_difference(machine):
    run(machine, "shapes", 5)
    assert "graph" in run(machine, "shapes", 6, HOTSTART_AUDIT="1").compiles
    assert machine.stats()["mismatches"] == 0


def test_a_variant_in_the_remote_is_found_behind_this_hosts_own(first, machine, new_machine):
    other = new_machine(machine.subject)
    other.copy_store_from(first)
    (machine.root / "remote").mkdir()
    remote = {"HOTSTART_REMOTE": (machine.root / "remote").as_uri()}
    run(machine, "shapes", 5)
    run(other, "shapes", 20, **remote)

    assert run(machine, "shapes", 20, HOTSTART_REQUIRE_HIT="1", **remote).compiles == []


def test_a_rank_that_does_not_wait_keeps_the_variant_that_another_stored_meanwhile(machine):
    assert run(machine, "overtaken").compiles.count("graph") == 2
    assert run_elsewhere(machine, "shapes", 5, 20).compiles == []


@pytest.mark.in_slice
def test_training_comes_from_the_store_or_from_torchs_own_artifacts(first, machine):
    artifacts = str(machine.root / "artifacts")
    assert run(machine, "training", SAVE_ARTIFACTS=artifacts).compiles.count("graph") == 2

    warm = run_elsewhere(machine, "training")
    assert warm.compiles == []
    assert details(warm, "counters")["autograd_cache_hit"] == 1

    shutil.rmtree(machine.store)
    machine.copy_store_from(first)
    loaded = run(machine, "training", LOAD_ARTIFACTS=artifacts)
    assert "graph" not in loaded.compiles
    assert details(loaded, "counters")["autograd_cache_hit"] == 1


@pytest.mark.in_slice
def test_a_backward_graph_that_overwrites_its_inputs_does_not_spoil_a_retained_graph(machine):
    run(machine, "backward_passes", 1)
    assert run(machine, "backward_passes", 3).compiles == []
    traced = run(machine, "backward_passes", 3, TORCHINDUCTOR_AUTOGRAD_CACHE="0")
    assert traced.compiles.count("graph") == 1


def test_a_bypassed_graph_is_lowered_every_time_but_its_kernel_is_not_built(machine):
    outcome = run(machine, "bypassed")
    assert outcome.compiles == ["graph"]
    assert details(outcome, "counters")["fxgraph_cache_bypass"] == 1


def test_force_disable_caches_compiles_everything_and_stores_nothing(machine):
    before = sorted(machine.store.glob("v1/??/*"))
    # With its probes skipped, so as to be quick.
    outcome = run(
        machine, "plain", TORCHINDUCTOR_FORCE_DISABLE_CACHES="1", TORCHINDUCTOR_VEC_ISA_OK="1"
    )
    assert "graph" in outcome.compiles
    assert ("kernel" if machine.device == "cpu" else "cubin") in outcome.compiles
    assert before
    assert sorted(machine.store.glob("v1/??/*")) == before


def test_a_server_that_asks_by_bare_key_finds_its_graph_in_inductors_directory(machine):
    outcome = run(machine, "by_bare_key")
    assert outcome.compiles == []
    assert details(outcome, "files")["graphs"] == 1


@pytest.mark.only_on("cpu")
def test_vector_code_is_not_served_where_the_probes_found_no_isa(machine):
    assert run(machine, "scalar").compiles == ["graph", "kernel"]


def test_only_the_isa_that_is_chosen_is_probed_and_the_choice_is_inductors(machine):
    assert details(run(machine, "isa_choices"), "probed")["isas"] == ["avx512 avx512_vnni"]


def test_a_gpu_graph_is_not_served_under_other_variables_of_triton(machine):
    run(machine, "triton_variables")


@pytest.mark.only_on("cpu")
def test_a_graph_with_a_cpp_wrapper_comes_from_the_store(machine):
    # Tracing puts the value of TORCHINDUCTOR_CACHE_DIR into the graph, as older releases always do.
    assert "graph" in run(machine, "cpp_wrapper", TORCH_TRACE=str(machine.root / "trace")).compiles
    assert run_elsewhere(machine, "cpp_wrapper").compiles == []


@pytest.mark.only_on("cpu")
def test_a_graph_is_not_served_for_another_number_of_threads(machine):
    assert "graph" in run(machine, "more_threads").compiles
    assert any(len(lines) == 1 and lines[0].startswith("threads: ") for lines in machine.why())


@pytest.mark.only_on("cpu")
def test_the_header_is_built_once_and_again_when_damaged_and_old_ones_go(first, machine):
    assert first.cold.compiles.count("header") == 1
    cut_short(list(first.framework_directory.rglob("*.h.gch")))
    cut_short(list(first.framework_directory.rglob("*.h")))
    (header,) = first.framework_directory.rglob("*.h.gch")
    header.with_name("inductors.h.gch").touch()
    for last_use in range(5):
        header.with_name(f"{last_use}.h.gch").touch()
        (record := header.with_name(f"{last_use}.h.gch.digest")).touch()
        os.utime(record, (last_use, last_use))

    # This builds several kernels at once.
    assert run(machine, "training").compiles.count("header") == 1

    kept = {header.name, "inductors.h.gch", "2.h.gch", "3.h.gch", "4.h.gch"}
    assert {path.name for path in header.parent.glob("*.gch")} == kept


@pytest.mark.only_on("cpu")
def test_a_library_of_several_objects_is_one_entry(machine):
    assert run(machine, "linked").compiles == ["kernel"] * 3
    assert run_elsewhere(machine, "linked").compiles == []
    assert not list(machine.framework_directory.rglob("*.so"))


@pytest.mark.only_on("cpu")
def test_a_library_that_the_store_cannot_lay_out_is_built_by_inductor(machine):
    outcome = machine.run(arguments=["no_place_for_files"]).check(allow="no place takes")
    assert len(outcome.warnings) == 1
    assert "torch.kernel" in machine.stored_names()


@pytest.mark.only_on("cpu")
def test_a_compile_error_is_inductors_own(machine):
    run(machine, "wrong_source")


def define_answer(folder, answer):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "answer.h").write_text(f"#define ANSWER {answer}\n")


def test_a_kernel_is_built_from_the_headers_that_the_compiler_would_find_now(inputs):
    near, far, other = (inputs.root / name for name in ("near", "far", "other"))
    near.mkdir()
    define_answer(far, 1)
    define_answer(other, 2)

    def builds(answer, path=f"{near}:{far}"):
        # The probes would run again for each search path.
        outcome = run(inputs, "library", answer, CPATH=path, TORCHINDUCTOR_VEC_ISA_OK="1")
        return outcome.compiles.count("kernel")

    assert [builds(1), builds(2, str(other))] == [1, 1]
    define_answer(far, 3)
    assert builds(3) == 1
    define_answer(near, 4)
    assert builds(4) == 1
    define_answer(near, 1)
    assert builds(1) == 0


def test_a_toolkit_counts_by_its_version_and_not_by_its_place(inputs):
    def build(place, version):
        define_answer(inputs.root / place / "include", 1)
        (inputs.root / place / "version.json").write_text(version)
        flag = f"-I{inputs.root / place}/include"
        return run(inputs, "library", 1, flag, TOOLKIT=str(inputs.root / place)).compiles

    builds = [build("here", "12.8"), build("there", "12.8"), build("there", "13.0")]
    assert builds == [["kernel"], [], ["kernel"]]


@pytest.mark.only_on("cpu")
def test_a_package_of_caching_precompile_is_not_loaded_for_another_isa(inputs):
    packaging = {"TORCH_CACHING_PRECOMPILE": "1"}
    run(inputs, "packaged", **packaging)
    assert details(run(inputs, "packaged", **packaging), "counters")["dynamo_cache_hit"] == 1
    lesser = run(inputs, "packaged", **packaging, **SUBJECT.lesser_target)
    assert "dynamo_cache_hit" not in details(lesser, "counters")


def test_a_kernel_that_was_registered_before_install_is_traced_each_time(inputs):
    graphs = [
        run(inputs, "installed_late", factor, hotstart=False).compiles.count("graph")
        for factor in (2, 3, 2)
    ]
    assert graphs == [1, 1, 0]


def test_an_assignment_to_the_compiler_before_install_counts(inputs):
    def graphs(change, **options):
        return run(inputs, "assigned_before_install", change, **options).compiles.count("graph")

    assert graphs("none") == 1
    late = ["none", "function", "item", "constant", "function"]
    assert [graphs(change, hotstart=False) for change in late] == [0, 1, 1, 1, 0]
    assert graphs("none", hotstart=False, TMPDIR=str(inputs.root)) == 0


def test_what_is_registered_between_two_compiles_counts_for_the_second(inputs):
    assert run(inputs, "patched_between_compiles").compiles.count("graph") == 2
    assert run(inputs, "patched_between_compiles").compiles == []


@pytest.mark.in_slice
def test_none_of_torchs_own_code_is_taken_for_the_programs(inputs):
    run(inputs, "torchs_own_code")


def test_tuning_results_are_shared_and_damaged_files_heal(new_machine):
    machine = new_machine(TUNING)
    stock = run(machine, hotstart=False)
    assert stock.compiles == ["best config", "padding", "timings", "timings"]
    cut_short([file for file in machine.framework_directory.rglob("*") if file.is_file()])
    assert run(machine).compiles == stock.compiles
    assert run_elsewhere(machine).compiles == []


@pytest.mark.only_on("cuda")
def test_kernels_from_compile_workers_are_not_compiled_or_tuned_again(machine):
    assert {"graph", "tuning"} <= set(run(machine, "workers").compiles)
    assert run_elsewhere(machine, "workers").compiles == []


@pytest.mark.only_on("cuda")
def test_a_cpp_wrapper_finds_its_gpu_binaries_on_another_host(machine):
    run(machine, "cpp_wrapper_with_headers")
    assert "cubin" not in run_elsewhere(machine, "cpp_wrapper_with_headers").compiles


@pytest.mark.only_on("cpu")
def test_two_ranks_train_and_compile_a_collective_without_deadlock(machine):
    def torchrun():
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        place = ("--master-addr=127.0.0.1", f"--master-port={port}", "--nproc-per-node=2")
        launcher = ("-m", "torch.distributed.run", *place)
        return run(machine, "ranks", launcher=launcher, GLOO_SOCKET_IFNAME="lo")

    cold = torchrun()
    assert len(cold.results) == 2
    # Forward and backward once in all, and the collective's and the custom operator's in each rank.
    assert cold.compiles.count("graph") == 6
    assert torchrun().compiles == []


def test_distilgpt2_compiles_once(machine):
    assert "graph" in run(machine, "distilgpt2").compiles
    assert run_elsewhere(machine, "distilgpt2").compiles == []
