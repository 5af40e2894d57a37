import triton
import triton.language as tl

SCALE = tl.constexpr(3.25)


@triton.jit
def multiply(x, factor):
    return x * factor
