"""The compile layers of vLLM and SGLang, on the CPU. See docs/reference/vllm.md."""

import dataclasses

import pytest
from harness import is_close
from subjects import torch_subject

pytestmark = pytest.mark.ecosystem


def _server(program):
    return dataclasses.replace(
        torch_subject.SUBJECT,
        files=(program, "torch_spy.py"),
        directory_variables=(),
        environment={
            "GLOO_SOCKET_IFNAME": "lo",
            "HF_HUB_OFFLINE": "1",
            "VLLM_HOST_IP": "127.0.0.1",
            "VLLM_NO_USAGE_STATS": "1",
            "VLLM_TARGET_DEVICE": "cpu",
        },
        python_variable="SERVING_PYTHON",
    )


VLLM, SGLANG = _server("vllm_program.py"), _server("sglang_program.py")


@pytest.fixture
def host_like(new_machine):
    """A new host that has only a copy of another's store."""

    def make(other):
        machine = new_machine(other.subject)
        machine.copy_store_from(other)
        return machine

    return make


# The first is vLLM's own model, which it compiles ahead of time. The second is transformers'.
@pytest.mark.parametrize("model", ["Qwen3", "Llama"])
def test_vllm_compiles_nothing_on_a_new_host(new_machine, host_like, model):
    first = new_machine(VLLM)
    cold = first.run(arguments=[model]).check()
    second = host_like(first)

    # The later run there starts from the artifacts that vLLM made of the hits.
    runs = [second.run(arguments=[model], HOTSTART_REQUIRE_HIT="1").check() for _ in range(2)]

    assert cold.compiles.count("graph") >= 3
    assert all(row[0] for row in cold.results[0]["actual"])
    assert [run.compiles for run in runs] == [[], []]
    loads = ["Directly load AOT compilation" in run.output for run in runs]
    assert loads == [False, model == "Qwen3"]


def test_a_patch_of_one_of_vllms_passes_is_in_the_key(new_machine, host_like):
    first = new_machine(VLLM)
    first.run(arguments=["Qwen3"], PLUGIN_EPSILON="1e-6").check()

    edited = host_like(first).run(arguments=["Qwen3"], PLUGIN_EPSILON="100")

    assert edited.status == 0, edited.output
    assert not is_close(edited.results[0]["actual"], edited.results[0]["expected"])


def test_a_change_to_a_table_or_an_object_of_vllms_is_in_the_key(new_machine, host_like):
    first = new_machine(VLLM)
    cold = first.run(arguments=["Qwen3"], PLUGIN_DTYPE="int8").check()

    same = host_like(first).run(arguments=["Qwen3"], PLUGIN_DTYPE="int8").check()
    edits = [{"PLUGIN_DTYPE": "int16"}, {"PLUGIN_DTYPE": "int8", "PLUGIN_REDUCES": "1"}]
    edited = [host_like(first).run(arguments=["Qwen3"], **edit).check() for edit in edits]

    assert same.compiles == []
    assert [run.compiles.count("graph") for run in edited] == [cold.compiles.count("graph")] * 2


def test_sglang_compiles_nothing_on_a_new_host_unless_it_starts_from_other_sizes(
    new_machine, host_like
):
    first = new_machine(SGLANG)
    cold = first.run(arguments=["16"]).check()
    second = host_like(first)

    same = second.run(arguments=["16"], HOTSTART_REQUIRE_HIT="1").check()
    larger = second.run(arguments=["5000"]).check()

    assert cold.compiles.count("graph") >= 3
    assert same.compiles == []
    assert larger.compiles.count("graph") == cold.compiles.count("graph")
