"""A program's own Triton kernels inside torch.compile: plain, tuned, and as an operator."""

import torch
import triton
import triton.language as tl
import witness


@triton.jit
def square(x):
    return x * x


@triton.jit
def scaled_squares(source, target, size, factor, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + offsets, offsets < size)
    tl.store(target + offsets, square(x) * factor, offsets < size)


configs = [triton.Config({"BLOCK": block}) for block in (64, 256)]
tuned = triton.autotune(configs, key=["size"])(scaled_squares)


def launch(kernel, x, factor, **constants):
    result, size = torch.empty_like(x), x.numel()
    kernel[lambda meta: (triton.cdiv(size, meta["BLOCK"]),)](x, result, size, factor, **constants)
    return result


@torch.library.triton_op("programs::squares", mutates_args=())
def squares(x: torch.Tensor) -> torch.Tensor:
    return launch(torch.library.wrap_triton(scaled_squares), x, 1, BLOCK=128)


def keep_input(ctx, inputs, output):
    ctx.save_for_backward(*inputs)


squares.register_autograd(lambda ctx, g: 2 * g * ctx.saved_tensors[0], setup_context=keep_input)

x = torch.arange(300.0).cuda()
witness.result("eager", launch(scaled_squares, x, 2, BLOCK=64))
witness.result("plain", torch.compile(lambda x: launch(scaled_squares, x + 1, 3, BLOCK=64))(x))
witness.result("tuned", torch.compile(lambda x: launch(tuned, x + 2, 4))(x))
x.requires_grad_()
torch.compile(lambda x: squares(x + 3))(x).sum().backward()
witness.result("gradient", x.grad)
