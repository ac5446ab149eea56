/* The models that `against_jax.py` also has in JAX. */

#include <math.h>

double rollout(const double *p, int steps) {
  double x = 1, v = 0, cost = 0;
  for (int t = 0; t < steps; t++) {
    const double contact = x < 0 ? -p[2] * x - p[3] * v : 0;
    v += 1e-3 * (-p[0] * sin(x) - p[1] * v * fabs(v) + contact + 0.3);
    x += 1e-3 * v;
    cost += 1e-3 * x * x;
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
