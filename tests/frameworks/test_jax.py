"""What is particular to JAX. The rest is in test_contract.py."""

import contextlib
import dataclasses
import importlib.metadata
import importlib.util
import mmap
import os
import socket
import subprocess
from pathlib import Path

import pytest
from subjects.jax_subject import SUBJECT

from hotstart.adapters._jax.keys import _loaded_plugins

FEATURES = dataclasses.replace(SUBJECT, files=("jax_features_program.py", "jax_spy.py"))


@pytest.fixture
def machine(new_machine):
    return new_machine(FEATURES)


def test_a_stored_program_calls_back_into_the_process_that_loads_it(machine):
    assert machine.run(arguments=["callback"], OFFSET="1").check().compiles
    warm = machine.run(arguments=["callback"], OFFSET="2").check()
    assert bool(warm.compiles) == (importlib.metadata.version("jax") < "0.11")


def test_an_executable_from_the_cache_can_be_serialized_and_is_freed(machine):
    assert machine.run(arguments=["ahead_of_time"]).check().compiles
    assert machine.run(arguments=["ahead_of_time"]).check().compiles == []


def test_an_ordered_callback_inside_shard_map_runs(machine):
    for offset in ("1", "2"):
        machine.run(arguments=["ordered_callback"], OFFSET=offset, JAX_NUM_CPU_DEVICES="2").check()


@pytest.mark.parametrize("late", [False, True])
def test_a_custom_pass_is_neither_skipped_nor_stored(machine, late):
    def run(**variables):
        variables |= {
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "LATE": "1" if late else "",
        }
        return machine.run(arguments=["custom_pass"], hotstart=not late, **variables).check()

    run(PASS="1")
    assert not list(machine.framework_directory.glob("jax_compilation_cache_dir/*"))
    assert run().compiles
    run(PASS="1")
    assert run().compiles == []


def test_the_library_of_a_target_that_runs_in_the_compile_counts(machine):
    include = Path(importlib.util.find_spec("jaxlib").origin).with_name("include")
    source, library = machine.root / "target.cpp", machine.root / "target.so"
    source.write_text("""#include "xla/ffi/api/ffi.h"
        using namespace xla::ffi;
        static Error run(RemainingArgs, RemainingRets) { return Error::Success(); }
        XLA_FFI_DEFINE_HANDLER_SYMBOL(execute, run, Ffi::Bind().RemainingArgs().RemainingRets());
        static Error start() { return Error::Success(); }
        XLA_FFI_DEFINE_HANDLER_SYMBOL(instantiate, start, Ffi::BindInstantiate());""")
    subprocess.check_call(["c++", "-w", "-shared", "-fPIC", "-I", include, source, "-o", library])

    def compiles(**late):
        return machine.run(arguments=["ffi_target"], LIBRARY=str(library), **late).check().compiles

    assert compiles()
    assert compiles() == []
    library.write_bytes(library.read_bytes() + b"another build")
    assert compiles()

    # Registered before `install`, it is compiled each time, and JAX's own targets are not.
    first, second = (compiles(LATE="1", hotstart=False) for _ in range(2))
    assert len(first) > len(second) == 1


def test_what_xla_reads_beside_its_options_counts(machine):
    def compiles(**variables):
        return machine.run(arguments=["plain"], **variables).check().compiles

    results = machine.root / "results.txt"
    flag = f"--xla_gpu_load_autotune_results_from={results}"
    assert compiles()
    assert compiles(XLA_PYTHON_CLIENT_MEM_FRACTION=".1") == []
    assert compiles(XLA_NOT_YET_INVENTED="1")
    assert compiles(NPROC="77")
    for text in ("version: 3", "version: 3\n"):
        results.write_text(text)
        assert compiles(XLA_FLAGS=flag)


def test_on_neuron_the_flags_and_the_compiler_count(machine):
    def compiles(compiler, **variables):
        program = machine.root / "neuronx-cc"
        program.write_text(compiler)
        program.chmod(0o755)
        path = f"{machine.root}:{os.environ['PATH']}"
        return machine.run(arguments=["neuron"], PATH=path, **variables).check().compiles

    assert compiles("one", NEURON_CC_FLAGS="-O1")
    assert compiles("one", NEURON_CC_FLAGS="-O1 --verbose", NEURON_RT_VISIBLE_CORES="3") == []
    assert compiles("one", NEURON_CC_FLAGS="-O2")
    assert compiles("other", NEURON_CC_FLAGS="-O1")


def test_nothing_is_stored_while_neuron_only_extracts_graphs(machine):
    assert machine.run(arguments=["plain"], NEURON_EXTRACT_GRAPHS_ONLY="1").check().compiles
    assert [name for name in machine.stored_names() if name.startswith("jax.")] == []


def test_custom_partitioning_is_never_stale(machine):
    # With this setting, nothing in JAX's key tells one partitioning function from another.
    blind = {"JAX_REMOVE_CUSTOM_PARTITIONING_PTR_FROM_CACHE_KEY": "1", "JAX_NUM_CPU_DEVICES": "2"}
    for offset in ("1", "2"):
        machine.run(arguments=["partitioning"], OFFSET=offset, **blind).check()


def test_jaxs_own_events_and_switches_keep_their_meaning(machine):
    def run(**variables):
        return machine.run(arguments=["monitoring"], **variables).check()

    def events(outcome):
        return {event["event"].rpartition("/")[2] for event in outcome.events}

    explained = run(JAX_EXPLAIN_CACHE_MISSES="1")
    assert "PERSISTENT COMPILATION CACHE MISS" in explained.output
    assert "cache_misses" in events(explained)
    assert "cache_hits" in events(run(JAX_COMPILATION_CACHE_DIR=""))
    assert run(JAX_ENABLE_COMPILATION_CACHE="0").compiles
    assert run(XLA_FLAGS=f"--xla_dump_to={machine.root}/dump").compiles


def test_an_entry_that_xla_refuses_is_replaced(machine):
    machine.run(arguments=["unloadable"], SPOIL="1").check()

    assert machine.run(arguments=["unloadable"]).check(allow="XLA cannot load it").compiles
    assert machine.run(arguments=["unloadable"]).check().compiles == []


def test_another_cpu_or_another_build_of_xla_is_a_miss(machine):
    def compiles(cpu, build, place):
        library = machine.root / place
        library.parent.mkdir()
        library.write_text(build)
        return machine.run(arguments=["elsewhere"], CPU=cpu, LIBRARY=str(library)).check().compiles

    assert compiles("avx512f", "build 1", "a/_jax.so")
    assert compiles("avx512f", "build 1", "b/_jax.so") == []
    assert compiles("avx2", "build 1", "c/_jax.so")
    assert ["host.cpu: avx512f -> avx2"] in machine.why()
    assert compiles("avx512f", "build 2", "d/_jax.so")
    assert [line.partition(":")[0] for line in machine.why()[0]] == ["libraries._jax.so"]


def test_why_names_the_shape_that_made_a_function_compile_again(new_machine):
    machine = new_machine(SUBJECT)
    machine.run().check()
    assert ["shapes: 4x16xf32 4xf32 -> 8x16xf32 8xf32"] in machine.why()


def test_a_devices_plugin_is_found_among_the_loaded_libraries(tmp_path):
    directory = tmp_path / "site packages/jax_cuda13_pjrt"
    directory.mkdir(parents=True)
    plugins = {"xla_cuda_plugin.so", "libtpu.so", "libneuronpjrt.so.1"}
    with contextlib.ExitStack() as stack:
        for name in {*plugins, "cuda_plugin_extension.so"}:
            (directory / name).write_text("code")
            with (directory / name).open("r+b") as file:
                stack.enter_context(mmap.mmap(file.fileno(), 0))

        assert _loaded_plugins() == {str(directory / name) for name in plugins}


def run_ranks(machines, leader, **variables):
    """Runs a job of two ranks, and returns how often each compiled."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        address = f"127.0.0.1:{placeholder.getsockname()[1]}"
    variables |= {"COORDINATOR": address, "LEADER": str(leader)}
    with contextlib.ExitStack() as stack:
        jobs = [
            stack.enter_context(machine.start(arguments=["ranks"], RANK=str(rank), **variables))
            for rank, machine in enumerate(machines)
        ]
        return [len(job.finish().check().compiles) for job in jobs]


def test_ranks_whose_compile_holds_a_collective_all_compile_or_all_load(new_machine):
    warm, cold = new_machine(FEATURES), new_machine(FEATURES)

    assert run_ranks([warm, warm], leader=0, COLLECTIVE="1") == [1, 1]
    assert run_ranks([warm, cold], leader=0, COLLECTIVE="1") == [0, 0]
    assert run_ranks([warm, cold], leader=1, COLLECTIVE="1") == [1, 1]


def test_a_rank_that_waits_for_a_shared_binary_holds_up_nobody(machine):
    assert sum(run_ranks([machine, machine], leader=0, JAX_SHARE_BINARY_BETWEEN_HOSTS="1")) == 1
