"""FlexAttention with a mask and a score of its own, forward and backward."""

import torch
import witness
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

torch.manual_seed(0)
query, key, value = (torch.randn(1, 2, 256, 32).half().cuda().requires_grad_() for _ in range(3))
slopes = torch.tensor([0.01, 0.02]).cuda()
causal = create_block_mask(lambda batch, head, row, column: row >= column, 1, 1, 256, 256)


def by_distance(score, batch, head, row, column):
    return score + slopes[head] * (column - row)


output = torch.compile(flex_attention)(query, key, value, by_distance, causal)
output.sum().backward()
witness.result("output", output[:, :, ::32])
witness.result("gradient", key.grad[:, :, ::32])
