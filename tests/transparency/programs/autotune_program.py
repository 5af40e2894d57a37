"""Products of matrices under `max-autotune`. Small whole numbers make every choice exact."""

import torch
import witness


@torch.compile(mode="max-autotune-no-cudagraphs")
def layer(x, weight, bias):
    return torch.addmm(bias, x, weight).relu().float().sum(dim=1)


torch.manual_seed(0)
shapes = ((64, 40), (40, 48), (48,))
witness.result("sums", layer(*(torch.randint(-2, 3, shape).half().cuda() for shape in shapes)))
