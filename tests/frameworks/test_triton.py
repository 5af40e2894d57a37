"""The Triton adapter, beyond the contract that all adapters share."""

import dataclasses
import importlib.util
import shutil
from pathlib import Path

import pytest
from harness import Machine
from subjects.triton_subject import SUBJECT

_TORCH = Path(importlib.util.find_spec("torch").origin).parent
HAS_PRECOMPILE = (_TORCH / "compiler/_triton_runtime_cache.py").exists()

CASES = dataclasses.replace(SUBJECT, files=("triton_cases.py", "triton_spies.py"))
KERNELS = dataclasses.replace(
    SUBJECT, files=("triton_kernels.py", "triton_values.py", "triton_spies.py")
)

# For each kernel of triton_kernels.py, an edit to triton_values.py that changes its code.
EDITS = {
    "imported_constant": ("101", "201"),
    "module_constant": ("102", "202"),
    "captured": ("103", "203"),
    "in_gluon": ("104", "204"),
    "function_argument": ("105", "205"),
    "callee_default": ("106", "206"),
    "constexpr_function": ("107", "207"),
    "builtin": ("108", "208"),
    "object_argument": ("109", "209"),
    "callee": ("110", "210"),
    "aggregate": ("111", "211"),
    "function_attribute": ("112", "212"),
    "module_type": ("tl.int8", "tl.int16"),
    "argument_type": ("ONE = 1", 'ONE = "1"'),
    "symbol": ("first_name", "second_name"),
}


def run(machine, case, **options):
    return machine.run(arguments=[case], **options).check()


def events(outcome, name):
    return [event for event in outcome.events if event["event"] == name]


def own_cache(machine, pattern):
    return list((machine.framework_directory / "triton_cache_dir").rglob(pattern))


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A machine that has run the plain case."""
    machine = Machine(CASES, tmp_path_factory.mktemp("triton"))
    assert run(machine, "plain").compiles == ["fill", "stub stub"]
    return machine


@pytest.fixture
def machine(warm, new_machine):
    machine = new_machine(CASES)
    machine.copy_store_from(warm)
    return machine


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The kernels of triton_kernels.py: cold, on another machine, and after all edits."""
    machine = Machine(KERNELS, tmp_path_factory.mktemp("keys"))
    first = machine.run(PYTHONHASHSEED="1").check()
    moved = Machine(KERNELS, tmp_path_factory.mktemp("moved"))
    moved.copy_store_from(machine)
    moved.edit("triton_kernels.py", "unrelated = 1", "unrelated = 2")
    elsewhere = moved.run(PYTHONHASHSEED="2").check()
    for old, new in EDITS.values():
        machine.edit("triton_values.py", old, new)
    return first, elsewhere, machine.run().check()


class TestKeys:
    def test_they_hold_no_path_address_or_unrelated_global(self, runs):
        first, elsewhere, _ = runs
        assert len(first.compiles) == len(EDITS)
        assert elsewhere.compiles == []

    @pytest.mark.parametrize("name", EDITS)
    def test_an_edit_to_what_a_kernel_reaches_gives_new_code_under_a_new_hash(self, runs, name):
        (before,), _, (after,) = (
            [event for event in events(outcome, "kernel") if event["name"] == name]
            for outcome in runs
        )
        assert after["code"] != before["code"]
        assert after["hash"] != before["hash"]

    def test_each_target_option_and_signature_has_its_own_entry(self, machine):
        assert run(machine, "variants").summary[1] == 4
        assert machine.why()[:2] == [["signature.out: *i32 -> *i16"], ["option.num_warps: 4 -> 8"]]
        assert run(machine, "variants").summary[1] == 0

    def test_files_count_by_content_and_not_by_path(self, machine):
        assert len(run(machine, "from_files").compiles) == 4
        assert run(machine, "from_files").compiles == []

    def test_an_entry_of_binaries_alone_is_kept_apart(self, machine):
        (lean,) = events(run(machine, "plain", TRITON_STORE_BINARY_ONLY="1"), "kernel")
        (whole,) = events(run(machine, "plain"), "kernel")
        assert "ttgir" not in lean["parts"]
        assert "ttgir" in whole["parts"]

    def test_a_kernel_that_no_key_describes_is_compiled_each_time(self, machine):
        for _ in range(2):
            outcome = machine.run(arguments=["undescribable"]).check(allow="read is not cached")
            assert len(outcome.warnings) == 1
            assert outcome.compiles == ["read"]

    def test_every_knob_that_the_compiler_may_read_counts(self, machine):
        (changes,) = events(run(machine, "knobs"), "changes the key")
        assert changes["names"] == [
            "AMDGCN_SCALARIZE_PACKED_FOPS",
            "TRITON_ALLOW_NON_CONSTEXPR_GLOBALS",
            "a knob of a later release",
        ]


class TestStubs:
    def test_another_compiler_builds_again(self, machine):
        compiler = machine.root / "cc"
        compiler.write_text('#!/bin/sh\nexec gcc "$@"\n')
        compiler.chmod(0o755)
        assert run(machine, "plain", CC=str(compiler)).compiles == ["stub stub"]

    def test_another_search_path_builds_again(self, machine):
        assert run(machine, "plain", CPATH=str(machine.root)).compiles == ["stub stub"]

    def test_one_with_a_foreign_header_stays_with_triton(self, machine):
        assert run(machine, "stub_with_header").summary[1] == 0
        assert own_cache(machine, "stub*.so")

    def test_without_a_compiler_tritons_own_warm_cache_still_serves(self, machine):
        run(machine, "plain", hotstart=False)
        assert run(machine, "plain", CC=str(machine.root / "missing")).compiles == []


class TestModes:
    def test_always_compile_compiles(self, machine):
        assert "fill" in run(machine, "plain", TRITON_ALWAYS_COMPILE="1").compiles

    def test_a_dump_can_be_edited_into_an_override_which_is_never_stored(self, machine):
        dump = str(machine.root / "dump")
        run(machine, "plain", TRITON_KERNEL_DUMP="1", TRITON_DUMP_DIR=dump)
        for path in (machine.root / "dump").glob("*/*"):
            if path.suffix == ".ttir":
                path.write_text(path.read_text().replace("12345", "54321"))
            else:
                path.unlink()
        shutil.rmtree(machine.framework_directory)

        overridden = run(machine, "plain", TRITON_KERNEL_OVERRIDE="1", TRITON_OVERRIDE_DIR=dump)

        assert "54321" in events(overridden, "kernel")[0]["ptx"]
        assert "54321" not in events(run(machine, "plain"), "kernel")[0]["ptx"]

    def test_the_users_cache_manager_is_used(self, machine):
        assert events(run(machine, "with_own_manager"), "own manager")

    def test_a_patch_from_before_install_counts(self, machine):
        def compiles(patch, **options):
            return len(run(machine, "patched_before_install", PATCH=patch, **options).compiles)

        compiles("__add__")
        late = ["__add__", "__sub__", "__mul__", "__sub__"]
        assert [compiles(patch, hotstart=False) for patch in late] == [0, 1, 1, 0]

    def test_a_late_install_gives_stocks_results_and_uninstall_restores_all(self, machine):
        assert run(machine, "install_and_uninstall", hotstart=False).compiles == ["fill"]


def test_a_warm_process_neither_hashes_triton_nor_starts_a_program(machine):
    stock = run(machine, "start_up_work", hotstart=False)
    ours = run(machine, "start_up_work")

    assert events(stock, "costly")
    assert events(ours, "costly") == []
    assert events(ours, "key")[0]["value"] == events(stock, "key")[0]["value"]


def test_a_new_host_has_tritons_key_without_reading_libtriton(machine, new_machine):
    stock = run(machine, "start_up_work", hotstart=False)
    ours = run(new_machine(CASES), "start_up_work")

    assert not [event for event in events(ours, "costly") if "libtriton" in event["what"]]
    assert events(ours, "key")[0]["value"] == events(stock, "key")[0]["value"]


def test_threads_share_one_compile(machine):
    assert run(machine, "threads", HOTSTART_SALT="cold").compiles == ["fill"]


def test_a_hit_gives_the_warnings_of_its_compile(machine):
    outcomes = [run(machine, "warns", hotstart=hotstart) for hotstart in (False, True, True)]
    stock, cold, warm = ({**events(each, "warnings")[0], "pid": 0} for each in outcomes)

    assert outcomes[2].compiles == []
    assert stock["texts"]
    assert stock == cold == warm


def test_an_error_in_a_kernel_is_tritons_own(machine):
    assert run(machine, "wrong_kernel").summary[1] == 0


def test_entries_that_triton_cannot_load_are_rejected_and_replaced(new_machine):
    machine = new_machine(CASES)
    run(machine, "store_unloadable")

    outcome = machine.run(arguments=["plain"]).check(quiet=False)

    assert outcome.compiles == ["fill", "stub stub"]
    assert not [line for line in outcome.warnings if "adapter" in line]
    assert run(machine, "plain").compiles == []


def test_files_last_as_long_as_their_kernel_and_stay_within_the_budget(machine):
    outcome = run(machine, "files_outlive_eviction", HOTSTART_MAX_ENTRIES="4")

    assert len(outcome.compiles) == 12
    assert len(list(machine.store.rglob("fill.cubin"))) < 12
    assert own_cache(machine, "*") == []


def test_inductor_finds_the_files_that_triton_would_have_left(machine):
    assert run(machine, "beside_inductor", HOTSTART_SALT="cold").compiles == ["fill"]


@pytest.mark.parametrize("setting", ["HOTSTART_MAX_ENTRIES", "HOTSTART_READONLY"])
def test_a_binary_is_there_whenever_inductors_launcher_loads_it(machine, setting):
    run(machine, "loaded_late", **{setting: "1"}, HOTSTART_MEMORY_SIZE="0")


@pytest.mark.skipif(not HAS_PRECOMPILE, reason="this torch has no torch.compiler.precompile")
def test_torch_can_package_tritons_directory(machine):
    assert run(machine, "packaged").compiles == ["fill"]


def test_a_kernel_of_inductors_is_compiled_once_and_launched_and_bundled_as_usual(machine):
    cold = run(machine, "in_inductors_worker")
    shutil.rmtree(machine.framework_directory)
    machine.framework_directory = machine.root / "elsewhere"
    warm = run(machine, "in_inductors_worker", HOTSTART_REQUIRE_HIT="1")

    assert (set(cold.compiles), warm.compiles) == ({"fused"}, [])
    assert events(cold, "binaries")[0]["hashes"] == events(warm, "binaries")[0]["hashes"]


def test_a_kernel_whose_globals_triton_refuses_is_refused_alike(machine):
    stock = events(run(machine, "refused_by_triton", hotstart=False), "refusal")
    ours = events(run(machine, "refused_by_triton"), "refusal")

    assert [each["kind"] for each in ours] == [each["kind"] for each in stock] != []
