"""Training and inference under CUDA graphs, in mixed precision, at two batch sizes."""

import torch
import witness

torch.manual_seed(0)
layers = (torch.nn.Linear(64, 128), torch.nn.GELU(), torch.nn.Dropout(0.1), torch.nn.Linear(128, 8))
model = torch.nn.Sequential(*layers).cuda()
compiled = torch.compile(model, mode="reduce-overhead")
optimizer = torch.optim.AdamW(model.parameters())
for step, batch in enumerate((16, 16, 16, 24, 24, 24)):
    with torch.autocast("cuda", torch.bfloat16):
        loss = compiled(torch.randn(batch, 64).cuda()).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.result(f"loss {step}", loss)

compiled.eval()
with torch.no_grad():
    for step in range(3):
        witness.result(f"output {step}", compiled(torch.randn(16, 64).cuda()))
