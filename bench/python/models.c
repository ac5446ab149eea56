/* The models that `against_jax.py` also has in JAX. */

#include <math.h>

/* A pendulum that hits a wall, by Euler's semi-implicit method. */
double pendulum(const double *p, int steps) {
  double x = 1, v = 0, cost = 0;
  for (int t = 0; t < steps; t++) {
    const double contact = x < 0 ? -p[2] * x - p[3] * v : 0;
    v += 1e-3 * (-p[0] * sin(x) - p[1] * v * fabs(v) + contact + 0.3);
    x += 1e-3 * v;
    cost += 1e-3 * x * x;
  }
  return cost;
}

/* The state is a position and a velocity in the plane. The floor is a stiff spring, with friction. */
static void ball_rates(const double *p, const double *state, double *rates) {
  const double drag = p[1] * sqrt(state[2] * state[2] + state[3] * state[3]);
  rates[0] = state[2], rates[1] = state[3];
  rates[2] = -drag * state[2], rates[3] = -drag * state[3] - p[0];
  if (state[1] < 0)
    rates[2] -= p[3] * state[2], rates[3] -= p[2] * state[1] + p[3] * state[3];
}

/* A ball that bounces, by the classical method of Runge and Kutta. */
double ball(const double *p, int steps) {
  const double nodes[] = {0, 0.5, 0.5, 1}, weights[] = {1, 2, 2, 1};
  double state[] = {0, 1, 3, 0}, cost = 0;
  for (int t = 0; t < steps; t++) {
    double rates[4] = {0}, sum[4] = {0}, probe[4];
    for (int stage = 0; stage < 4; stage++) {
      for (int i = 0; i < 4; i++)
        probe[i] = state[i] + 2e-4 * nodes[stage] * rates[i];
      ball_rates(p, probe, rates);
      for (int i = 0; i < 4; i++)
        sum[i] += weights[stage] * rates[i];
    }
    for (int i = 0; i < 4; i++)
      state[i] += 2e-4 / 6 * sum[i];
    cost += 2e-4 * state[0] * state[1];
  }
  return cost;
}

double particles(const double *start, int n, int steps) {
  double x[3 * n], v[3 * n], energy = 0;
  for (int i = 0; i < 3 * n; i++)
    x[i] = start[i], v[i] = 0;
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) {
      double ax = 0, ay = 0, az = 0;
      for (int j = 0; j < n; j++) {
        const double dx = x[j] - x[i], dy = x[n + j] - x[n + i], dz = x[2 * n + j] - x[2 * n + i];
        const double square = dx * dx + dy * dy + dz * dz + 0.01, pull = 1 / (square * sqrt(square));
        ax += pull * dx, ay += pull * dy, az += pull * dz;
      }
      v[i] += 1e-3 * ax, v[n + i] += 1e-3 * ay, v[2 * n + i] += 1e-3 * az;
    }
    for (int i = 0; i < 3 * n; i++)
      x[i] += 1e-3 * v[i];
  }
  for (int i = 0; i < 3 * n; i++)
    energy += v[i] * v[i];
  return energy;
}
