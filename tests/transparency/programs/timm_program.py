"""A small vision transformer of timm, and torchvision's operators on what it gives."""

import timm
import torch
import torchvision
import witness

torch.manual_seed(0)
model = timm.create_model("test_vit", img_size=32, depth=1).to(witness.DEVICE).eval()


@torch.compile
def regions(images):
    features = model.forward_features(images)[:, 1:].reshape(1, 2, 2, -1).permute(0, 3, 1, 2)
    return torchvision.ops.roi_align(features, images.new_tensor([[0, 0, 0, 1, 1]]), 2)


with torch.no_grad():
    witness.result("regions", regions(torch.randn(1, 3, 32, 32).to(witness.DEVICE)))
