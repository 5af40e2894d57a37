"""Stored traces. The edit suite has the changes that must make one useless."""

import dataclasses
import importlib.metadata
import json
import shutil
import subprocess

import pytest
from harness import find_cli
from subjects.torch_subject import SUBJECT

CASES = dataclasses.replace(SUBJECT, files=("dynamo_cases.py",))
ARE_STORED = importlib.metadata.version("torch").startswith("2.16.0")

pytestmark = pytest.mark.only_on("cpu")


@pytest.fixture
def machine(new_machine):
    return new_machine(CASES)


def run(machine, *arguments, **options):
    """On a host that has only the store. Gives the program's events by their names."""
    shutil.rmtree(machine.framework_directory, ignore_errors=True)
    outcome = machine.run(arguments=list(map(str, arguments)), **options).check()
    return {event["event"]: event for event in outcome.events}


def assert_traces(events, count):
    """Another release of torch traces every frame."""
    dynamo = events["dynamo"]
    assert dynamo["frames"] > 0
    assert dynamo["traces"] == (count if ARE_STORED else dynamo["frames"])


def hotstart(machine, *arguments):
    return subprocess.check_output([find_cli(), *arguments], env=machine._environment(), text=True)


@pytest.mark.in_slice
def test_graph_breaks_recompiles_and_dynamic_sizes_come_from_the_store(machine):
    cold = run(machine, "serve", 2, 3, 4)
    warm = run(machine, "serve", 2, 7, 5, HOTSTART_REQUIRE_HIT="1")

    assert_traces(warm, 0)
    assert warm["dynamo"]["counters"] == cold["dynamo"]["counters"]
    assert warm["dynamo"]["has_lowering"] != ARE_STORED

    # Dynamo goes on from loaded frames as from its own: into a new branch, and a new graph break.
    longer = run(machine, "serve", 2, 3, "4+")
    assert_traces(longer, longer["dynamo"]["frames"] - cold["dynamo"]["frames"])
    stock = run(machine, "serve", 2, 3, "4+", hotstart=False)
    assert longer["dynamo"]["counters"] == stock["dynamo"]["counters"]


def test_frames_hit_and_have_names_after_torch_has_wrapped_a_layer_or_a_partial(machine):
    run(machine, "wrapped")
    assert_traces(run(machine, "wrapped"), 0)

    titles = hotstart(machine, "ls")
    assert "wrap_inline" not in titles
    assert ("torch.frame Linear" in titles) == ARE_STORED
    assert "product in dynamo_cases.py" in titles


def test_a_frame_for_training_is_stored_with_its_backward_graph(machine):
    run(machine, "train")
    assert_traces(run(machine, "train"), 0)

    run(machine, "train", HOTSTART_AUDIT="1")
    assert machine.stats()["audits"] > 0
    assert machine.stats()["mismatches"] == 0


def test_a_dynamic_size_must_be_within_the_guards_of_the_trace(machine):
    run(machine, "bounded", 10)

    assert_traces(run(machine, "bounded", 6), 1)
    assert_traces(run(machine, "bounded", 12), 0)


def stored_graphs(machine):
    entries = json.loads(hotstart(machine, "ls", "--json"))["entries"]
    return sum(each["name"] == "torch.autograd" for each in entries)


def test_a_graph_without_its_guards_serves_no_other_size(machine):
    run(machine, "unguarded", 10)
    assert_traces(run(machine, "unguarded", 12), 1)
    assert stored_graphs(machine) == 2


def test_a_piece_without_its_guards_is_shared_only_after_the_same_pieces(machine):
    for earlier_piece, expected in ("flatten", 2), ("flatten", 2), ("squeeze", 4):
        run(machine, "unguarded", 10, earlier_piece)
        assert stored_graphs(machine) == expected


def test_each_of_many_sizes_is_found_under_inference_mode(machine):
    run(machine, "bucketed")
    assert_traces(run(machine, "bucketed"), 0)


def test_a_frame_whose_graph_has_gone_is_traced(machine):
    cold = run(machine, "serve", 2)
    entries = json.loads(hotstart(machine, "ls", "--json"))["entries"]
    hotstart(machine, "rm", *(each["key"] for each in entries if each["name"] == "torch.autograd"))

    assert_traces(run(machine, "serve", 2), cold["dynamo"]["frames"])


def test_why_says_what_keeps_a_frame_from_being_stored(machine):
    run(machine, "assumed")

    assert_traces(run(machine, "assumed"), 1)
    assert ("a frame that is traced in every process" in hotstart(machine, "why")) == ARE_STORED


@pytest.mark.parametrize(("how", "traces"), [("ordered", 7), ("unordered", 0)])
def test_a_trace_is_not_shared_if_it_uses_an_order_that_hashes_decide(machine, how, traces):
    run(machine, "with_sets", how, PYTHONHASHSEED="1")

    assert_traces(run(machine, "with_sets", how, PYTHONHASHSEED="2"), traces)


def test_a_hit_gives_the_warnings_of_the_trace(machine):
    cold, warm = run(machine, "warned"), run(machine, "warned")

    assert_traces(warm, 0)
    assert len(cold["warnings"]["texts"]) == 1
    assert warm["warnings"]["texts"] == cold["warnings"]["texts"]


@pytest.mark.parametrize(
    "name",
    [
        "torch._inductor.fx_passes.post_grad.post_grad_passes",
        "torch.ops.quantized_decomposed.quantize_per_tensor",
    ],
)
def test_what_torch_compile_imports_is_there_when_a_program_names_it(machine, name):
    assert run(machine, "introspect", name)["dynamo"]["has_lowering"]
