"""Trains a small transformer block with flax and optax, with dropout, and decodes in a scan."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
import witness


class Model(nn.Module):
    @nn.compact
    def __call__(self, tokens, training=False):
        embed = nn.Embed(32, 16)
        x = embed(tokens)
        x += nn.MultiHeadAttention(2)(nn.LayerNorm()(x), mask=nn.make_causal_mask(tokens))
        return embed.attend(nn.Dropout(0.1, deterministic=not training)(x))


model = Model()
schedule = optax.warmup_cosine_decay_schedule(1e-3, 1e-2, 2, 10)
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule))


@jax.jit
def train(weights, state, tokens, key):
    def loss_of(weights):
        logits = model.apply(weights, tokens[:, :-1], training=True, rngs={"dropout": key})
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    loss, gradients = jax.value_and_grad(loss_of)(weights)
    updates, state = optimizer.update(gradients, state, weights)
    return optax.apply_updates(weights, updates), state, loss


@jax.jit
def decode(weights, tokens):
    def step(window, _):
        token = model.apply(weights, window)[:, -1].argmax(-1, keepdims=True)
        return jnp.concatenate([window[:, 1:], token], axis=1), token

    return jax.lax.scan(step, tokens, length=4)[1]


tokens = jax.random.randint(jax.random.key(0), (4, 9), 0, 32)
weights = jax.jit(model.init)(jax.random.key(1), tokens)
state = jax.jit(optimizer.init)(weights)
for step in range(3):
    weights, state, loss = train(weights, state, tokens, jax.random.key(step))
    witness.result(f"loss {step}", loss)
witness.result("embedding", weights["params"]["Embed_0"]["embedding"])
witness.result("tokens", decode(weights, tokens))
