"""Times gradients from Python against those of the same models in JAX, and the overhead of one call."""

import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import enzyme_cc
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
library = enzyme_cc.compile(Path(__file__).with_name("models.c"), ["-march=native"])
STEPS, PARTICLES, MOVES = 20000, 128, 20


def pendulum(p: jax.Array) -> Any:
    def advance(state: Any, _: None) -> tuple[Any, None]:
        x, v, cost = state
        contact = jnp.where(x < 0, -p[2] * x - p[3] * v, 0)
        v += 1e-3 * (-p[0] * jnp.sin(x) - p[1] * v * jnp.abs(v) + contact + 0.3)
        x += 1e-3 * v
        return (x, v, cost + 1e-3 * x * x), None

    return jax.lax.scan(advance, (1.0, 0.0, 0.0), length=STEPS)[0][2]


def ball(p: jax.Array) -> Any:
    """The state is a list of scalars, with which JAX is faster than with an array of four."""

    def rates_at(_: Any, y: Any, u: Any, v: Any) -> list[Any]:
        drag = p[1] * jnp.sqrt(u * u + v * v)
        friction, push = jnp.where(y < 0, p[3] * u, 0), jnp.where(y < 0, p[2] * y + p[3] * v, 0)
        return [u, v, -drag * u - friction, -drag * v - p[0] - push]

    def plus(values: list[Any], factor: float, rates: list[Any]) -> list[Any]:
        return [value + factor * rate for value, rate in zip(values, rates, strict=True)]

    def advance(carried: Any, _: None) -> tuple[Any, None]:
        state, cost = carried
        rates = total = [0.0] * 4
        for node, weight in (0, 1), (0.5, 2), (0.5, 2), (1, 1):
            rates = rates_at(*plus(state, 2e-4 * node, rates))
            total = plus(total, weight, rates)
        state = plus(state, 2e-4 / 6, total)
        return (state, cost + 2e-4 * state[0] * state[1]), None

    return jax.lax.scan(advance, ([0.0, 1.0, 3.0, 0.0], 0.0), length=STEPS)[0][1]


def particles(start: jax.Array) -> jax.Array:
    def advance(state: Any, _: None) -> tuple[Any, None]:
        x, v = state
        gaps = x[:, None, :] - x[:, :, None]
        squares = jnp.sum(gaps**2, 0) + 0.01
        v += 1e-3 * jnp.sum(gaps / (squares * jnp.sqrt(squares)), 2)
        return (x + 1e-3 * v, v), None

    return jnp.sum(jax.lax.scan(advance, (start, jnp.zeros_like(start)), length=MOVES)[0][1] ** 2)


def seconds(call: Callable[[], object], number: int = 3) -> float:
    return min(timeit.repeat(call, number=number, repeat=15)) / number


def compare(name: str, model: Callable[[jax.Array], jax.Array], x: Any, *sizes: int) -> None:
    ours, theirs = enzyme_cc.grad(library[name]), jax.jit(jax.grad(model))
    np.testing.assert_allclose(ours(x, *sizes), theirs(x), 1e-6)
    times = seconds(lambda: ours(x, *sizes)), seconds(lambda: theirs(x).block_until_ready())
    print(f"| {name} | {1e3 * times[0]:.2f} | {1e3 * times[1]:.2f} | {times[1] / times[0]:.1f} |")


print("| Model | enzyme_cc ms | JAX ms | Speed-up |\n|---|--:|--:|--:|")
parameters = np.array([4, 0.2, 50, 0.5])
compare("pendulum", pendulum, parameters, STEPS)
compare("ball", ball, np.array([9.8, 0.1, 5000, 5]), STEPS)
compare("particles", particles, np.random.default_rng(0).normal(size=(3, PARTICLES)), PARTICLES, MOVES)
small = enzyme_cc.grad(library.pendulum)
print(f"A gradient of one step takes {1e6 * seconds(lambda: small(parameters, 1), 5000):.1f} microseconds.")
