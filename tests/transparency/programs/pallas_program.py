"""A Pallas kernel, which Triton compiles inside XLA, and calls of cuBLAS, cuDNN and cuSOLVER."""

import jax
import jax.numpy as jnp
import witness
from jax.experimental import pallas
from jax.experimental.pallas import triton


def kernel(source, target):
    target[...] = source[...] * 2 + 1


@jax.jit
def step(x):
    shape = jax.ShapeDtypeStruct(x.shape, x.dtype)
    y = pallas.pallas_call(kernel, shape, compiler_params=triton.CompilerParams())(x)
    blurred = jax.lax.conv(y[None, None], jnp.ones((1, 1, 3, 3)), (1, 1), "SAME")
    return blurred, jnp.linalg.cholesky(y @ y.T + 64 * jnp.eye(16))


blurred, factor = step(jnp.arange(256.0).reshape(16, 16) % 5)
witness.result("blurred", blurred)
witness.result("factor", factor)
