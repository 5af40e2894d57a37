"""A small network at two batch sizes, and a function that compiles in a few milliseconds."""

import jax
import jax.numpy as jnp
import jax_spy  # noqa: F401
import numpy as np
import probe

SCALE = 2.0


def network(xp, weights, x):
    for layer in weights:
        x = xp.tanh(x @ layer) * SCALE
        x = x - x.mean(axis=-1, keepdims=True)
    return xp.log(xp.exp(x).sum(axis=-1))


@jax.jit
def compiled_network(weights, x):
    return network(jnp, weights, x)


@jax.jit
def increment(x):
    return x + 1


random = np.random.default_rng(0)
weights = [random.standard_normal((16, 16), np.float32) / 8 for _ in range(3)]
batches = [random.standard_normal((size, 16), np.float32) for size in (4, 8)]
inputs = jax.device_put((weights, batches))


def call():
    weights, (small, large) = inputs
    results = [increment(compiled_network(weights, small)), compiled_network(weights, large)]
    return jax.block_until_ready(results)


probe.run(
    call,
    lambda: [network(np, weights, batches[0]) + 1, network(np, weights, batches[1])],
    plain=lambda results: [result.tolist() for result in results],
)
