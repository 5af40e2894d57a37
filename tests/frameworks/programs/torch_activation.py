import torch

SLOPE = 0.25


def activation(x):
    return torch.tanh(x) + SLOPE * x
