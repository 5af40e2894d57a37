"""What is particular to CuPy, CuTe DSL, FlyDSL, Helion and Warp. test_contract.py has the rest."""

import dataclasses
import shutil

import pytest
from subjects import all_subjects

pytestmark = pytest.mark.ecosystem

SUBJECTS = {subject.name: subject for subject in all_subjects(ecosystem=True)}


@pytest.fixture
def machine_for(new_machine):
    files = ("ecosystem_cases.py", "binaries.py", "cupy_without_gpu.py")
    return lambda name: new_machine(dataclasses.replace(SUBJECTS[name], files=files))


def run(machine, *arguments, **options):
    """The case's value, and the outcome."""
    outcome = machine.run(arguments=arguments, **options)
    assert outcome.status == 0, outcome.output
    assert not [line for line in outcome.warnings if "adapter" in line], outcome.output
    (value,) = (event["value"] for event in outcome.events if event["event"] == "value")
    return value, outcome


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("cupy_log", True),
        ("cupy_outputs", [True, True]),
        ("cupy_assertion", 8),
        ("cupy_libraries", True),
        ("cutlass_stages", [3.25, 1]),
        ("cutlass_tvm_ffi", 6.0),
        ("warp_tiles", True),
    ],
)
def test_a_hit_and_an_audit_give_what_the_compile_gave(machine_for, case, expected):
    machine = machine_for(case.partition("_")[0])
    assert run(machine, case)[0] == expected
    assert run(machine, case, HOTSTART_REQUIRE_HIT="1")[0] == expected
    assert run(machine, case, HOTSTART_AUDIT="1")[0] == expected
    stats = machine.stats()
    assert ("warp.operation" in machine.stored_names()) == (case == "warp_tiles")
    assert (stats["audits"] > 0, stats["mismatches"]) == (True, 0)


@pytest.mark.parametrize("case", ["cupy_error", "cutlass_kept_ptx"])
def test_what_only_a_compile_can_give_comes_each_time(machine_for, case):
    machine = machine_for(case.partition("_")[0])
    assert [run(machine, case)[0] for _ in range(2)] == [True, True]


def test_a_kernel_that_cannot_be_stored_stays_in_cupys_cache(machine_for):
    machine = machine_for("cupy")
    assert "__DATE__" in run(machine, "cupy_unstorable")[1].output
    assert run(machine, "cupy_unstorable")[1].compiles == []


def test_warps_directory_does_not_hide_edited_headers(machine_for):
    machine = machine_for("warp")
    assert [run(machine, "warp_header", N=n)[0] for n in "121"] == [1, 2, 1]


def test_installed_headers_are_checked_in_each_process(machine_for):
    machine = machine_for("cupy")
    for factor in (3.25, 5.75, 3.25):
        assert run(machine, "cupy_installed_header", N=str(factor))[0] == [factor] * 2


def test_a_header_that_one_of_nvrtcs_macros_names_is_not_shared(machine_for):
    machine = machine_for("cupy")
    for factor in (3.25, 5.75):
        assert run(machine, "cupy_header_of_a_built_in_macro", N=str(factor))[0] == factor
        shutil.rmtree(machine.framework_directory)


def test_a_header_in_the_working_directory_counts_for_warps_nvrtc(machine_for):
    machine = machine_for("warp")
    for factor in (3.25, 5.75):
        assert run(machine, "warp_local_header", N=str(factor))[0] == factor


def test_warps_own_tests_pass_cold_and_on_a_new_host(machine_for):
    machine = machine_for("warp")
    case = ("warps_own_tests", "test_closest_point_edge_edge", "test_lerp", "test_smoothstep")
    stock, _ = run(machine_for("warp"), *case, hotstart=False)
    assert stock[0] > 0
    assert run(machine, *case)[0] == stock
    shutil.rmtree(machine.framework_directory)
    assert run(machine, *case, HOTSTART_REQUIRE_HIT="1")[0] == stock


def test_what_helion_tuned_without_hotstart_is_used_and_not_shared(new_machine):
    machine = new_machine(SUBJECTS["helion"])
    assert machine.run(hotstart=False).check().compiles == ["search"]
    assert machine.run().check().compiles == []
    assert "helion.config" not in machine.stored_names()
    assert machine.run(HELION_FORCE_AUTOTUNE="1").check().compiles == ["search"]
    assert "helion.config" in machine.stored_names()


@pytest.mark.parametrize("name", SUBJECTS)
def test_an_adapter_can_be_switched_off_alone(new_machine, name):
    machine = new_machine(SUBJECTS[name])
    assert machine.run(HOTSTART_ADAPTERS_OFF=f"jax {name}").check().compiles
    assert not [stored for stored in machine.stored_names() if name in stored]
