"""Compiles a small model in pieces, with SGLang's own backend: `sglang_program.py TOKENS`.

SGLang's models and attention need its kernels for a GPU, so these are stand-ins.
"""

import sys
import tempfile
from unittest import mock

import probe
import torch
import torch_spy  # noqa: F401

# It is for CUDA graphs, and refuses to be imported without a GPU.
sys.modules["sglang.srt.model_executor.runner_backend_utils.weak_ref_tensor"] = mock.Mock()

from sglang.srt.compilation.backend import SGLangBackend  # noqa: E402
from sglang.srt.compilation.compilation_config import CompilationConfig  # noqa: E402


@torch.library.custom_op("sglang::stand_in_attention", mutates_args=["out"])
def attention(x: torch.Tensor, out: torch.Tensor) -> None:
    out.copy_(x.softmax(0))


def model(x):
    for _ in range(3):
        out = torch.empty_like(x)
        torch.ops.sglang.stand_in_attention(x.sin(), out)
        x = x + out * x.sum(0)
    return x


torch.distributed.init_process_group("gloo", f"file://{tempfile.mkdtemp()}/store", None, 1, 0)
config = CompilationConfig([], "inductor")
config.add_split_op("sglang.stand_in_attention")
compiled = torch.compile(model, fullgraph=True, backend=lambda *a: SGLangBackend(config, ())(*a))
x = torch.linspace(-1, 1, int(sys.argv[1]) * 8).reshape(-1, 8)
torch._dynamo.mark_dynamic(x, 0)
probe.run(lambda: compiled(x)[:2], lambda: model(x)[:2])
