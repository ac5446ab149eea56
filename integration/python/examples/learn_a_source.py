"""Trains a small network in JAX to give the heat source that a Fortran solver turns into a measured temperature."""

from pathlib import Path

import enzyme_cc
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
CELLS, WIDTH, STEPS = 24, 16, 600
Weights = dict[str, jax.Array]

library = enzyme_cc.compile(Path(__file__).with_name("rod.f90"))
temperature = enzyme_cc.to_jax(library.temperature.declare(outputs={"u": "n"}))

places = jnp.linspace(-1, 1, CELLS)
measured = temperature(20 * jnp.exp(-8 * (places - 0.3) ** 2), CELLS)


def loss(weights: Weights) -> jax.Array:
    source = 5 * jnp.tanh(jnp.outer(places, 3 * weights["in"]) + weights["bias"]) @ weights["out"]
    return jnp.mean((temperature(source, CELLS) - measured) ** 2)


@jax.jit
def descend(weights: Weights, momentum: Weights) -> tuple[Weights, Weights]:
    momentum = jax.tree.map(lambda old, slope: 0.95 * old + slope, momentum, jax.grad(loss)(weights))
    return jax.tree.map(lambda old, change: old - 0.1 * change, weights, momentum), momentum


first, second = jax.random.normal(jax.random.key(0), (2, WIDTH))
weights = {"in": first, "bias": second, "out": jnp.zeros(WIDTH)}
momentum, start = jax.tree.map(jnp.zeros_like, weights), loss(weights)
for _ in range(STEPS):
    weights, momentum = descend(weights, momentum)
print(
    f"{'Converged' if loss(weights) < 1e-3 * start else 'Stuck'}: the loss fell from {start:.1e} to {loss(weights):.1e}"
)
