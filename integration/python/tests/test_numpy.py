import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import enzyme_cc as ec
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

X = np.array([0.3, -1.2, 0.8, 2.0])
X.flags.writeable = False


def test_derivatives_agree_with_scipys_formulas(c):
    value, gradient = ec.value_and_grad(c.rosenbrock)(X, 4)
    assert_allclose([value, c.rosenbrock(list(X), 4)], optimize.rosen(X))
    assert_allclose(gradient, optimize.rosen_der(X))
    assert_allclose(ec.jacobian(c.rosenbrock)(X, 4), optimize.rosen_der(X))
    assert_allclose(ec.hessian(c.rosenbrock)(X, 4), optimize.rosen_hess(X), atol=1e-12)


def test_scipy_takes_them_as_they_are(c):
    f = c.rosenbrock
    found = optimize.minimize(f, X, (4,), "trust-exact", jac=ec.grad(f), hess=ec.hessian(f))
    assert_allclose(found.x, 1, 1e-4)


def test_a_pointer_that_is_written_is_an_output(c):
    y, expected = np.zeros(8), 2 * np.sin(X) * np.roll(X, -1)
    assert c.step(X, 2, y[::2], 4) is None
    assert_allclose(y[::2], expected)
    y = np.zeros(4)
    by_x, by_scale = ec.jacobian(c.step, (0, 1))(X, 2.0, y, 4)
    assert_allclose(by_x, 2 * np.diag(np.cos(X) * np.roll(X, -1)) + 2 * np.roll(np.diag(np.sin(X)), 1, 1))
    assert_allclose(by_scale, expected / 2)
    assert_allclose(ec.jvp(c.step, (X, 2.0, y, 4), (X, 1.0, None, 0))[1], by_x @ X + by_scale)
    assert_allclose(ec.vjp(c.step, X, 2.0, y, 4)[1](X)[0], X @ by_x)
    assert not y.any()


def test_other_types(c):
    gradient = ec.grad(c.weighted)([1, 2], [3, 4], 2)
    assert gradient.dtype == np.float32 and list(gradient) == [6, 16]
    assert_allclose(ec.jvp(c.cube, [1 + 2j], [1j])[1], 3j * (1 + 2j) ** 2)
    assert_allclose(ec.vjp(c.cube, 1 + 2j)[1](1j)[0], 3j * (1 + 2j) ** 2)


def test_fortran(fortran, product):
    a = np.arange(8.0).reshape(2, 4) / 9
    assert_allclose(product(a, X, 2, 4), np.tanh(a @ X))
    assert_allclose(ec.jacobian(product)(a, X, 2, 4)[1, 1], X / np.cosh(a[1] @ X) ** 2)
    assert_allclose(ec.grad(fortran["algebra::cubes"])(X), 3 * X**2)


def test_cpp():
    library = ec.compile(
        "#include <complex>\nnamespace n { double f(const std::complex<double> &z) { return norm(z); } }"
    )
    assert_allclose(ec.grad(library.f)(3 + 4j), 6 - 8j)


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (TypeError, (X, 1.0, np.zeros(4))),
        (TypeError, (X, 1.0, np.zeros(4), 4.0)),
        (TypeError, (X * 1j, 1.0, np.zeros(4), 4)),
        (TypeError, (["a"], 1.0, np.zeros(4), 1)),
        (TypeError, (X, 1.0, [0.0] * 4, 4)),
        (TypeError, (X, 1.0, np.zeros(4, "f"), 4)),
        (ValueError, (X, X, np.zeros(4), 4)),
        (ValueError, (X, 1.0, X, 4)),
        (ValueError, (X, 1.0, np.zeros(5), 5)),
        (ValueError, (X, 1.0, np.zeros(4), -(1 << 40))),
    ],
)
def test_wrong_arguments(c, error, arguments):
    with pytest.raises(error):
        c.step.declare({"x": "n"})(*arguments)


def test_a_stop_raises_and_the_interpreter_lives_on(c):
    for _ in range(2):
        with pytest.raises(ec.DerivativeError, match=r"\.c:\d+:\d+: error: .*E301"):
            ec.grad(c.scrambled)(1.5)
    assert_allclose(ec.grad(c.rosenbrock)(X, 4), optimize.rosen_der(X))


def test_a_compilers_error_is_an_exception():
    with pytest.raises(ec.CompileError, match="undeclared identifier 'y'"):
        ec.compile("double f(double x) { return y; }")


def test_several_threads(c):
    points = [X + shift for shift in range(64)]
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(
            list(pool.map(ec.grad(c.rosenbrock), points, [4] * 64)), [optimize.rosen_der(x) for x in points]
        )


def test_the_cache_follows_headers(tmp_path):
    source, header = tmp_path / "a $b.c", tmp_path / "a power.h"
    source.write_text('#include "a power.h"\ndouble f(double x) { return __builtin_pow(x, POWER); }')
    for power in (2, 3, 2):
        header.write_text(f"#define POWER {power}")
        assert ec.grad(ec.compile(source).f)(1.0) == power


def test_objects_and_libraries(tmp_path):
    for name, text, flag in [
        ("a.o", "double square(double x) { return x * x; }", "-c"),
        ("libb.so", "double half(double x) { return x / 2; }", "-shared"),
    ]:
        subprocess.run(
            ["enzyme-cc", "-g", "-fPIC", flag, "-xc", "-", "-o", tmp_path / name], input=text.encode(), check=True
        )
    text = "double square(double), half(double); double f(double x) { return half(square(x)); }"
    library = ec.compile([text, tmp_path / "a.o", tmp_path / "libb.so"])
    assert [ec.grad(it)(3.0) for it in (library.f, library.square, library.half)] == [3, 6, 0.5]


def test_without_the_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(FileNotFoundError, match="not on PATH"):
        ec.compile("void f(void) {}")


@pytest.mark.parametrize(("example", "says"), [("fit_oscillator", "stiffness 4.0"), ("learn_a_source", "Converged")])
def test_examples(example, says):
    script = Path(__file__).parents[1] / "examples" / f"{example}.py"
    assert says in subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
