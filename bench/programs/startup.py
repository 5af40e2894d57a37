"""One model, to its first result: `startup.py MODEL eager|compiled|imported`.

`imported` is `compiled`, with the compiler's modules imported before the clock starts.
"""

import importlib
import sys
import time

import probe
import torch

COMPILER = ("torch._inductor.compile_fx", "torch.utils.cpp_extension")
SIZES = {"hidden_size": 128, "num_hidden_layers": 4, "num_attention_heads": 4, "vocab_size": 512}


def layers():
    layer = torch.nn.TransformerEncoderLayer(
        64, 4, 128, activation=torch.nn.SiLU(), batch_first=True
    )
    return torch.nn.TransformerEncoder(layer, 24, enable_nested_tensor=False), torch.randn(
        2, 16, 64
    )


def language_model(kind):
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(kind, use_cache=False, bos_token_id=0, eos_token_id=0, **SIZES)
    return AutoModel.from_config(config), torch.randint(512, (1, 16))


def main(kind, mode):
    torch.manual_seed(0)
    model, x = layers() if kind == "layers" else language_model(kind)
    model.eval()
    for name in COMPILER if mode == "imported" else ():
        importlib.import_module(name)
    start = time.perf_counter()
    with torch.no_grad():
        result = (model if mode == "eager" else torch.compile(model))(x)
    seconds = time.perf_counter() - start
    probe.record("value", value=result[0].flatten()[:8].tolist(), seconds=seconds)


main(*sys.argv[1:])
