"""Compiles a small model as a worker of vLLM does on a GPU: `vllm_program.py Qwen3`.

vLLM's wheel has no kernels for the CPU, so there is no engine here. Attention's kernel is a
stand-in.
"""

# ruff: noqa: E402, F401

import ctypes
import os
import sys
import tempfile

import probe
import torch
from torch.utils.cpp_extension import CUDA_HOME

# vLLM's passes name the operators of its library for the GPU, which links to the driver.
ctypes.CDLL(f"{CUDA_HOME}/lib64/stubs/libcuda.so")
import vllm._C_stable_libtorch
import vllm.compilation.passes.fusion.allreduce_rms_fusion  # As on a GPU.
from transformers import AutoConfig
from vllm.compilation.passes.utility.post_cleanup import PostCleanupPass
from vllm.config import set_current_vllm_config
from vllm.distributed import (
    ensure_model_parallel_initialized,
    get_tp_group,
    init_distributed_environment,
)
from vllm.engine.arg_utils import EngineArgs
from vllm.forward_context import set_forward_context
from vllm.model_executor.model_loader import get_model
from vllm.platforms.cpu import CpuPlatform
from vllm.utils.torch_utils import STR_DTYPE_TO_TORCH_DTYPE
from vllm.v1.attention.backends.cpu_attn import CPUAttentionBackendImpl

import torch_spy  # isort: skip

# It would turn the compile in pieces off, and it wants a Triton for the CPU.
CpuPlatform.check_and_update_config = classmethod(lambda *_: None)


def attention(_self, _layer, query, *_arguments, output, **_options):
    return output.copy_(query)


CPUAttentionBackendImpl.forward = attention

if "PLUGIN_EPSILON" in os.environ:
    EPSILON = float(os.environ["PLUGIN_EPSILON"])

    def change_epsilon(_pass, graph):
        for node in graph.nodes:
            node.args = tuple(EPSILON if each == 1e-6 else each for each in node.args)
        graph.eliminate_dead_code()

    PostCleanupPass.__call__ = PostCleanupPass.time_and_log(change_epsilon)

if "PLUGIN_DTYPE" in os.environ:
    STR_DTYPE_TO_TORCH_DTYPE["fp8"] = getattr(torch, os.environ["PLUGIN_DTYPE"])

AutoConfig.for_model(
    sys.argv[1].lower(),
    architectures=[f"{sys.argv[1]}ForCausalLM"],
    vocab_size=64,
    hidden_size=128,
    intermediate_size=256,
    num_attention_heads=2,
    num_key_value_heads=2,
    num_hidden_layers=3,
    rms_norm_eps=1e-6,
).save_pretrained("model")
config = EngineArgs(
    model="model",
    load_format="dummy",
    dtype="float32",
    skip_tokenizer_init=True,
    compilation_config={"mode": 3, "backend": "inductor", "compile_sizes": []},
).create_engine_config()

with set_current_vllm_config(config):
    init_distributed_environment(1, 0, f"file://{tempfile.mkdtemp()}/store", 0, "gloo")
    ensure_model_parallel_initialized(1, 1)
    model = get_model(vllm_config=config)


if "PLUGIN_REDUCES" in os.environ:
    get_tp_group().use_custom_op_call ^= True


def call(**context):
    tokens = torch.arange(16)
    with set_current_vllm_config(config), set_forward_context(None, config, **context):
        return model(input_ids=tokens, positions=tokens.clone())[:, :4]


with torch.no_grad():
    torch.manual_seed(0)
    for weight in model.parameters():
        weight.normal_()
    probe.run(call, lambda: call(skip_compiled=True))
