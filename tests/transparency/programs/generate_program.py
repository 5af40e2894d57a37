"""`generate` with a static cache, on prompts of two lengths, so that shapes become dynamic."""

import torch
import witness
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
sizes = {"n_embd": 32, "n_head": 4, "n_layer": 2, "vocab_size": 128}
model = GPT2LMHeadModel(GPT2Config(bos_token_id=0, eos_token_id=None, **sizes)).eval()
model.to(witness.DEVICE).forward = torch.compile(model.forward)
for length in (5, 9):
    output = model.generate(
        torch.randint(128, (1, length)).to(witness.DEVICE),
        max_new_tokens=6,
        cache_implementation="static",
        output_logits=True,
        return_dict_in_generate=True,
    )
    witness.result(f"tokens after {length}", output.sequences)
    witness.result(f"logits after {length}", output.logits[-1])
