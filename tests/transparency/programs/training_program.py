"""Three steps of training a small Llama, with dropout and activation checkpointing."""

import torch
import witness
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "vocab_size": 128}
model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=2, attention_dropout=0.1, **sizes)).train()
model.to(witness.DEVICE).gradient_checkpointing_enable()
compiled = torch.compile(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(3):
    # No token comes twice, since a GPU adds up an embedding's gradients in any order.
    tokens = torch.randperm(128)[None, :16].to(witness.DEVICE)
    loss = compiled(tokens, labels=tokens, use_cache=False).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.result(f"loss {step}", loss)
witness.result("weights", model.lm_head.weight)
