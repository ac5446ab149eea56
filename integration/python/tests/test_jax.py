import enzyme_cc as ec
import jax
import jax.numpy as jnp
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose
from scipy import optimize

jax.config.update("jax_enable_x64", True)
X = jnp.array([0.3, -1.2, 0.8, 2.0])


def test_transformations(c):
    f = ec.to_jax(c.rosenbrock)
    assert_allclose(jax.jit(f)(X, 4), optimize.rosen(X))
    assert_allclose(jax.jit(jax.vmap(jax.grad(f), (1, None)))(jnp.stack([X, -X], 1), 4)[1], optimize.rosen_der(-X))
    assert_allclose(jax.jvp(lambda x: f(x, 4), [X], [X])[1], optimize.rosen_der(X) @ X)
    assert_allclose(jax.jit(jax.hessian(f))(X, 4), optimize.rosen_hess(X), atol=1e-12)


def test_a_value_and_its_gradient_take_one_run(c):
    before = c.count_runs()
    jax.block_until_ready(jax.jit(jax.value_and_grad(ec.to_jax(c.rosenbrock)))(X, 4))
    assert c.count_runs() == before + 1


def test_arrays_in_fortrans_order(product):
    a, f = jnp.arange(8.0).reshape(2, 4) / 9, ec.to_jax(product)
    assert_allclose(f(a, X, 2, 4), jnp.tanh(a @ X))
    check_grads(lambda a, x: f(a, x, 2, 4), (a, X), order=2)


def test_complex_numbers(c):
    check_grads(ec.to_jax(c.cube), (1 + 2j,), order=1)


def test_a_stop_raises(c):
    with pytest.raises(Exception, match="E301"):
        jax.grad(ec.to_jax(c.scrambled))(1.5).block_until_ready()
