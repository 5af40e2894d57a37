"""Differentiates through an adaptive solver of diffrax, and solves a stiff equation."""

import diffrax
import jax
import jax.numpy as jnp
import witness


def predators(t, y, rates):
    return y * jnp.stack([rates[0] - y[1], y[0] - rates[1]])


def solve(solver, rates):
    return diffrax.diffeqsolve(
        diffrax.ODETerm(predators),
        solver,
        t0=0,
        t1=2,
        dt0=0.1,
        y0=jnp.array([2.0, 1.0]),
        args=rates,
        saveat=diffrax.SaveAt(ts=jnp.linspace(0, 2, 5)),
        stepsize_controller=diffrax.PIDController(rtol=1e-3, atol=1e-5),
    ).ys


rates = jnp.array([1.5, 3.0])
witness.result("gradient", jax.jit(jax.grad(lambda r: solve(diffrax.Tsit5(), r).sum()))(rates))
witness.result("implicit", solve(diffrax.Kvaerno3(), rates))
