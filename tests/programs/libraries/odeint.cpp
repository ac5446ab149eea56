// Boost.Odeint's fixed and adaptive steppers.
// levels: -O0 -O2
#include <array>
#include <boost/numeric/odeint.hpp>
#include "gradient_check.h"

namespace odeint = boost::numeric::odeint;

template <typename State> static auto lorenz(const double *p) {
  return [p](const State &s, State &rate, double) {
    rate[0] = 10 * p[3] * (s[1] - s[0]), rate[1] = 9 * p[5] * s[0] - s[1] - s[0] * s[2], rate[2] = s[0] * s[1] - p[6] * s[2];
  };
}

static double fixed_steps(double *x, int n) {
  using State = std::array<double, 3>;
  State state{x[0], x[1], x[2]};
  odeint::integrate_n_steps(odeint::runge_kutta4<State>(), lorenz<State>(x), state, 0.0, 0.01, 5 * n);
  return state[0] * state[2];
}
CHECK_GRADIENT(fixed_steps)

static double adaptive_steps(double *x, int n) {
  using State = std::vector<double>;
  State state(x, x + 3), seen;
  const auto stepper = odeint::make_dense_output(1e-10, 1e-10, odeint::runge_kutta_dopri5<State>());
  odeint::integrate_const(stepper, lorenz<State>(x), state, 0.0, 0.41, 0.1, [&](const State &now, double) { seen.push_back(now[1]); });
  return seen[2] * seen.back();
}
CHECK_GRADIENT_WITHIN(adaptive_steps, 1e-5, 1e-5)

int main() {}
