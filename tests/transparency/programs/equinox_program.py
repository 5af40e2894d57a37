"""Fits an ensemble with equinox, whose run-time checks call back into Python."""

import equinox as eqx
import jax
import jax.numpy as jnp
import witness


@eqx.filter_vmap
def make(key):
    return eqx.nn.MLP(2, 1, 16, 2, activation=jax.nn.gelu, key=key)


@eqx.filter_jit
def train(ensemble, x):
    x = eqx.error_if(x, jnp.isnan(x).any(), "the batch has a NaN")

    @eqx.filter_vmap
    @eqx.filter_value_and_grad
    def loss_of(model):
        predicted = jax.vmap(eqx.filter_checkpoint(model))(x)
        return jnp.mean((predicted[:, 0] - x.prod(axis=1)) ** 2)

    loss, gradients = loss_of(ensemble)
    return loss, eqx.apply_updates(ensemble, jax.tree.map(lambda g: -0.1 * g, gradients))


ensemble = make(jax.random.split(jax.random.key(0), 3))
x = jax.random.normal(jax.random.key(1), (32, 2))
for step in range(3):
    loss, ensemble = train(ensemble, x)
    witness.result(f"loss {step}", loss)
witness.result("weights", ensemble.layers[0].weight)
try:
    train(ensemble, x * jnp.nan)
except eqx.EquinoxRuntimeError as error:
    witness.result("refusal", "the batch has a NaN" in str(error))
