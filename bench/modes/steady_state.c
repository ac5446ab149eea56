// The gradient of a steady state against its solve: Jacobi's iteration for a plate that radiates heat.
// The solve takes some 20,000 sweeps, which would tape 2 GB.
#include "comparison.h"

static double mean_temperature(const double *heating, int n) {
  double *block = calloc(2 * n * n, sizeof *block), *u = block, *v = block + n * n, change, sum = 0;
  do {
    __enzyme_steady_state(1e-9);
    change = 0;
    for (int i = 1; i < n - 1; i++)
      for (int at = i * n + 1; at < i * n + n - 1; at++) {
        v[at] = 0.25 * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n]) +
                1e-4 * (heating[at] - pow(u[at], 2) * pow(u[at], 2));
        change += fabs(v[at] - u[at]);
      }
    double *const old = u;
    u = v, v = old;
  } while (change > 1e-12 * n * n);
  for (int at = 0; at < n * n; at++)
    sum += u[at];
  free(block);
  return sum / n / n;
}

int side = 112;
static double *x, *dx, value;

static int setup(void) {
  x = uniform_array(side * side, 1, 3);
  dx = calloc(side * side, sizeof *dx);
  return 3;
}

static void baseline(void) { value = mean_temperature(x, side); }

static void measured(void) {
  __enzyme_autodiff((void *)mean_temperature, x, memset(dx, 0, side * side * sizeof *dx), side);
}

static double error(void) {
  double slope = 0, ends[2];
  for (int end = 0; end < 2; end++) {
    for (int at = 0; at < side * side; at++)
      x[at] += end ? -2e-3 : 1e-3, slope += dx[at] / 2;
    ends[end] = mean_temperature(x, side);
  }
  return (ends[0] - ends[1]) / 2e-3 / slope - 1;
}
