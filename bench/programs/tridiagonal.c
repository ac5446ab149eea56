// Nonlinear diffusion by implicit Euler steps, each a tridiagonal solve, by the diffusivity of each cell.
#include "harness.h"

// Thomas's algorithm. The solution replaces the right-hand side.
static void solve(const double *lower, const double *diagonal, const double *upper, double *right, int n) {
  double *factors = malloc(n * sizeof *factors), pivot = diagonal[0];
  right[0] /= pivot;
  for (int i = 1; i < n; i++) {
    factors[i] = upper[i - 1] / pivot;
    pivot = diagonal[i] - lower[i] * factors[i];
    right[i] = (right[i] - lower[i] * right[i - 1]) / pivot;
  }
  for (int i = n - 2; i >= 0; i--)
    right[i] -= factors[i + 1] * right[i + 1];
  free(factors);
}

static double spread(const double *diffusivity, int n, int steps) {
  double *u = malloc(n * sizeof *u), *bands = malloc(3 * n * sizeof *bands), sum = 0;
  double *lower = bands, *diagonal = bands + n, *upper = bands + 2 * n;
  for (int i = 0; i < n; i++)
    u[i] = i % 50 < 25;
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) {
      double k = 0.1 * diffusivity[i] * (1 + u[i] * u[i]);
      lower[i] = upper[i] = -k;
      diagonal[i] = 1 + 2 * k;
    }
    solve(lower, diagonal, upper, u, n);
  }
  for (int i = 0; i < n; i++)
    sum += u[i] * u[i];
  free(u);
  free(bands);
  return sum;
}

int cell_count = 2000, step_count = 250;

static double *setup(size_t *count) { return uniform_array(*count = cell_count, 0.5, 1.5); }

static double primal(const double *x) { return spread(x, cell_count, step_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)spread, enzyme_dup, x, dx, cell_count, step_count);
}
