"""What is particular to Numba. The cases are in numba_cases.py and its siblings."""

import dataclasses
import fcntl

import pytest
from subjects.numba_subject import SUBJECT

CASES, SCENARIOS, HITS = (
    dataclasses.replace(SUBJECT, files=(program, "numba_runner.py", *SUBJECT.files[1:]))
    for program in ("numba_cases.py", "numba_scenarios.py", "numba_hits.py")
)

PATHS_TO_A_CONSTANT = [
    *("module_attribute", "array", "default", "option", "sourceless", "classes_of_main"),
    *("uncached_callee", "callee_as_argument", "callee_signature", "callee_option"),
    *("jitable", "overloaded", "generated", "lowered", "struct_method", "jitclass_inside"),
    *("recursive", "even_first", "generator", "hashed", "random_numbers", "thread_count"),
    *("stencil", "ufunc", "gufunc", "callback", "jitclass_argument", "structured_constants"),
    "evaluated",
    # It counts for every later function, so it would hide what they overlook.
    "method_of_numbers",
]


@pytest.fixture
def machine(new_machine):
    return new_machine(CASES)


def run(machine, *cases, **options):
    return machine.run(arguments=cases, **options).check()


def test_every_kind_of_function_is_cached_and_follows_an_edit(machine, new_machine):
    run(machine, *PATHS_TO_A_CONSTANT, PYTHONHASHSEED="1")
    other = new_machine(CASES)
    other.copy_store_from(machine)
    other.edit("numba_cases.py", "\n\n\n", "\n\n\n# A comment.\n")
    assert run(other, *PATHS_TO_A_CONSTANT, PYTHONHASHSEED="2").compiles == []
    other.edit(*SUBJECT.edit)
    run(other, *PATHS_TO_A_CONSTANT)


def test_an_audit_of_generators_and_tables_finds_no_difference(machine):
    (machine.program / "numba_cases.py").write_text(
        "import numba\n"
        "def pairs(x, y, z):\n"
        "    for i in range(3):\n"
        "        for j in range(2): yield x + i; yield y + z + j\n"
        "numba.njit(lambda i: (11.0, 22.0, 35.0, 44.0)[i])(1)\n"
        "for in_objects in (False, True):\n"
        "    list(numba.jit(pairs, forceobj=in_objects, looplift=False)(1, 2, 3))"
    )
    for seed in "1234":
        assert machine.run(HOTSTART_AUDIT="1", PYTHONHASHSEED=seed).status == 0
    stats = machine.stats()
    assert (stats["audits"], stats["mismatches"]) == (9, 0)


@pytest.mark.parametrize("case", ["overload_in_numpys_name", "lowered_in_a_modules_registry"])
def test_a_registration_that_passes_for_numbas_own_is_in_the_first_key(machine, case):
    run(machine, case)
    machine.edit(*SUBJECT.edit)
    run(machine, case)


def test_a_loaded_generator_or_parallel_function_serves_a_new_caller(machine):
    assert run(machine, "generator", "parallel").compiles == ["numbers", "parallel_sum"]
    callers = "generator_callee", "parallel_callee"
    assert run(machine, *callers).compiles == [f"{case}.<locals>.<lambda>" for case in callers]
    assert run(machine, *callers, NUMBA_NUM_THREADS="3").compiles == []


def test_closures_from_different_processes_keep_their_own_code(new_machine):
    machine = new_machine(SCENARIOS)
    run(machine, "add_one")
    run(machine, "add_two")
    assert run(machine, "both_adders").compiles == ["both_adders.<locals>.<lambda>"]


def test_a_callee_that_was_frozen_earlier_does_not_reach_other_processes(new_machine):
    machine = new_machine(SCENARIOS)
    run(machine, "freeze_callees", "use_callees")
    assert "use_callees.<locals>.<lambda>" in run(machine, "use_callees", "recompiled").compiles
    repeated = run(machine, "freeze_callees", "use_callees")
    assert "use_callees.<locals>.<lambda>" not in repeated.compiles


def test_a_frozen_callee_counts_without_the_caller_that_froze_it(new_machine):
    machine = new_machine(SCENARIOS)
    _, warm = (run(machine, "freeze_by_any_caller", "use_callees") for _ in range(2))
    assert "use_callees.<locals>.<lambda>" not in warm.compiles


def test_a_cycle_of_calls_entered_from_both_ends_does_not_deadlock(machine, tmp_path):
    with open(tmp_path / "gate", "w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        with (
            machine.start(arguments=("meet", "even_first"), GATE=gate.name) as first,
            machine.start(arguments=("meet", "odd_first"), GATE=gate.name) as second,
        ):
            first.wait_for("inside")
            second.wait_for("inside")
            fcntl.flock(gate, fcntl.LOCK_UN)
            first.finish().check()
            second.finish().check()
    # An entry of either may lean on the other's, and is replaced once if that is not loaded.
    for case in ("even_first", "odd_first", "caller_of_cycle"):
        run(machine, case)
        assert run(machine, case).compiles == []


def test_numbas_settings_are_in_the_key(new_machine):
    machine = new_machine(SCENARIOS)
    run(machine, "out_of_bounds")
    assert run(machine, "out_of_bounds", NUMBA_BOUNDSCHECK="1").compiles
    assert "settings: BOUNDSCHECK=None -> BOUNDSCHECK=1" in machine.why()[0]
    assert run(machine, "out_of_bounds", NUMBA_OPT="1").compiles


def test_other_functions_are_cached_unless_that_is_switched_off_and_where_that_is_safe(machine):
    assert run(machine, "undeclared", HOTSTART_NUMBA_CACHE_ALL="0").summary == (0, 0)
    cases = "undeclared", "object_mode", "linked_list"
    _, warm = (run(machine, *cases) for _ in range(2))
    assert set(warm.compiles) == {"linked_list.<locals>.Node.__init__"}


def test_code_that_no_key_can_describe_is_compiled_each_time_with_the_reason(machine):
    cases = "addresses", "returned_jitclass", "computed_text"
    cold, warm = (machine.run(arguments=cases).check(quiet=False) for _ in range(2))
    assert warm.compiles == [name for name in cold.compiles if name != "Counter.__init__"]
    pointer, array, instance, text = warm.warnings
    assert "eval in computed_text.<locals>.choose can reach code" in text
    assert "absolute in addresses.<locals>.<lambda>" in pointer
    assert "large in addresses.<locals>.<lambda> holds a value that Numba refers to" in array
    assert "by address (ndarray)" in array
    assert "returned_jitclass.<locals>.<lambda> in each process" in instance


def test_an_entry_that_needs_a_missing_symbol_is_compiled_here_and_kept_for_others(machine):
    cold = run(machine, "late_symbol")
    warm = machine.run(arguments=["late_symbol"]).check(allow="registered_while_compiling")
    assert warm.compiles == cold.compiles
    assert warm.warnings
    assert run(machine, "early_symbol", "late_symbol").compiles == []


LIKE_A_COMPILE = [
    *("type_changing_recursion", "type_changing_cycle", "captured_lists", "captured_in_a_callee"),
    *("captured_in_object_mode", "local_classes", "declared_locals"),
    *(
        "callees_overloads",
        "frozen_callee",
        "ufuncs_loops",
        "machine_code",
        "warned",
        "raised",
        "sourceless_debug",
    ),
]


def test_a_hit_leaves_the_program_as_a_compile_would(new_machine):
    first, second = new_machine(HITS), new_machine(HITS)
    run(first, *LIKE_A_COMPILE)
    second.copy_store_from(first)
    second.edit("numba_hits.py", "\n\n\n", "\n\n\n# A comment.\n")
    assert run(second, *LIKE_A_COMPILE).compiles == []
    assert run(second, "caller_of_type_changing").compiles == [
        "caller_of_type_changing.<locals>.<lambda>"
    ]
    assert run(second, "caller_of_type_changing").compiles == []


def test_an_undeclared_function_whose_compile_has_effects_is_compiled_each_time(new_machine):
    machine = new_machine(HITS)
    for _ in range(2):
        run(machine, "counted_overload")


def test_what_numbas_passes_have_done_is_not_in_the_key_of_a_pipeline(new_machine):
    machine, case = new_machine(HITS), "pass_made_by_a_pipeline"
    run(machine, "type_changing_recursion", case)
    assert run(machine, case).compiles == []


def test_the_types_that_were_compiled_before_are_not_in_an_extensions_key(new_machine):
    machine = new_machine(HITS)
    cases = "shared_llvm_type", "wrapped_attribute"
    run(machine, *cases, HOTSTART_NUMBA_CACHE_ALL="0")
    assert run(machine, "early", *cases, HOTSTART_NUMBA_CACHE_ALL="0").summary == (2, 0)


def test_a_value_that_raises_when_it_is_read_only_keeps_its_function_uncached(new_machine):
    outcome = new_machine(HITS).run(arguments=["dead_proxy"]).check(allow="cannot be read")
    assert outcome.warnings


def test_nothing_is_imported_for_a_function_that_cannot_be_cached(new_machine):
    new_machine(HITS).run(arguments=["no_needless_import"]).check(allow="generator")


def test_what_no_entry_holds_is_compiled_when_it_is_inspected(new_machine):
    machine = new_machine(HITS)
    run(machine, "annotations")
    assert run(machine, "annotations").compiles == ["total"]


def test_a_warning_that_is_set_to_be_an_error_is_raised_after_a_hit(new_machine):
    machine = new_machine(HITS)
    run(machine, "warned")
    machine.run(arguments=["warning_as_error"]).check(allow="set to be an error")


def test_a_setting_that_asks_for_a_dump_gets_it_each_time(machine):
    for _ in range(2):
        outcome = machine.run(arguments=["default"], NUMBA_DUMP_IR="1").check(allow="DUMP_IR")
        assert "IR DUMP" in outcome.output


def test_functions_made_before_install_are_cached_unless_they_call_earlier_code(new_machine):
    machine = new_machine(SCENARIOS)
    machine.run(arguments=["installed_late"], hotstart=False).check(quiet=False)
    warm = machine.run(arguments=["installed_late"], hotstart=False).check(quiet=False)
    assert len(warm.compiles) == 2  # The callee and its caller.
    (warning,) = warm.warnings
    assert "compiled before hotstart.install()" in warning


@pytest.mark.parametrize(
    "change",
    [
        "import llvmlite.binding as llvm; llvm.set_option('', '-force-vector-width=2')",
        "from numba.core.typeconv.rules import default_casting_rules as rules\n"
        "rules.safe(numba.float64, numba.int8)",
    ],
)
def test_nothing_is_shared_after_a_change_to_native_state_from_before_install(machine, change):
    program = "import numba\n{}\nimport hotstart; hotstart.install(); numba.njit(lambda: 1)()"
    for earlier, entries in [(change, []), ("", ["numba"])]:
        (machine.program / "numba_cases.py").write_text(program.format(earlier))
        assert machine.run(hotstart=False).status == 0
        assert [name for name in machine.stored_names() if name == "numba"] == entries


def test_after_uninstall_a_function_is_back_on_numbas_own_cache(new_machine):
    machine = new_machine(SCENARIOS)
    run(machine, "uninstalled", hotstart=False)
    assert len(list(machine.framework_directory.rglob("*.nbc"))) == 1
