// A root has the derivative that its residual implies, whatever has found it.
// flags: -std=c++17
#include "check.h"
#include <array>
#include <cmath>
#include <enzyme/enzyme>
#include <vector>

using Point = std::array<double, 2>;
using Field = std::vector<double>;

template <class Residual> static double bisect(const Residual &residual) {
  double low = -8, high = 8;
  for (int i = 0; i < 70; i++)
    (residual((low + high) / 2) < 0 ? low : high) = (low + high) / 2;
  return low;
}

static double root_of_a_root(double a) {
  const auto outer = [&](double y) {
    const auto inner = [&](double z) { return z * z * z + z - y * a; };
    return enzyme::root(inner, [&] { return bisect(inner); }) + y - 2;
  };
  return enzyme::root(outer, [&] { return bisect(outer); });
}

static double of_two_equations(const Point &p) {
  const auto residual = [&](const Point &x) { return Point{x[1] - 0.3 * std::sin(x[0] * p[0]), x[0] - p[1] * std::cos(x[1])}; };
  const Point x = enzyme::root(residual, [&] {
    Point x{};
    for (int i = 0; i < 200; i++)
      x = {x[0] - residual(x)[1], x[1] - residual(x)[0]};
    return x;
  });
  return x[0] * x[1];
}

// The linear solver knows only the diagonal.
static double of_many_equations(const Field &load) {
  const std::size_t n = load.size();
  const auto residual = [&](const Field &u) {
    Field r(n);
    for (std::size_t i = 0; i < n; i++)
      r[i] = (4 + load[0]) * u[i] - u[(i + 1) % n] + 0.1 * std::sin(u[i]) - load[i];
    return r;
  };
  const auto solve_linear = [&](const Field &, Field b) {
    for (double &entry : b)
      entry /= 4 + load[0];
    return b;
  };
  const auto solve = [&] {
    Field u(n);
    for (int round = 0; round < 100; round++)
      for (std::size_t i = 0; i < n; i++)
        u[i] -= solve_linear(u, residual(u))[i];
    return u;
  };
  const Field u = enzyme::root(residual, solve, solve_linear);
  return u[0] * u[2];
}

int main() {
  double a = 0.7;
  CHECK_CLOSE(enzyme::gradient(root_of_a_root, a), CENTRAL_DIFFERENCE(root_of_a_root(a), a), 1e-7);

  Point p{0.8, 1.1};
  Field load{0.3, 1.2, -0.5, 0.9};
  for (int i = 0; i < 2; i++) {
    const auto [value, gradient] = enzyme::value_and_gradient(of_two_equations, p);
    CHECK(value == of_two_equations(p));
    CHECK_CLOSE(gradient[i], CENTRAL_DIFFERENCE(of_two_equations(p), p[i]), 1e-7);
    CHECK_CLOSE(enzyme::hessian(of_two_equations, p)(0, i), CENTRAL_DIFFERENCE(enzyme::gradient(of_two_equations, p)[0], p[i]), 1e-6);
    const double want = CENTRAL_DIFFERENCE(of_many_equations(load), load[i]);
    CHECK_CLOSE(enzyme::gradient(of_many_equations, load)[i], want, 1e-7);
    CHECK_CLOSE(enzyme::jacobian<enzyme::Forward>(of_many_equations, load)(0, i), want, 1e-7);
  }
}
