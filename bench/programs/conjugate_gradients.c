// The norm of a sparse system's solution after some steps of conjugate gradients, by the matrix's entries.
#include "harness.h"

typedef struct {
  int rows, *starts, *columns;
} Pattern;

static void multiply(double *y, const Pattern *pattern, const double *entries, const double *x) {
  for (int row = 0; row < pattern->rows; row++) {
    double sum = 0;
    for (int k = pattern->starts[row]; k < pattern->starts[row + 1]; k++)
      sum += entries[k] * x[pattern->columns[k]];
    y[row] = sum;
  }
}

static double dot(const double *x, const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}

static double norm_of_solution(const double *entries, const Pattern *pattern, int steps) {
  int n = pattern->rows;
  double *x = calloc(n, sizeof *x), *r = malloc(n * sizeof *r), *p = malloc(n * sizeof *p), *q = malloc(n * sizeof *q);
  for (int i = 0; i < n; i++)
    p[i] = r[i] = i % 7 - 2;
  double squares = dot(r, r, n);
  for (int step = 0; step < steps; step++) {
    multiply(q, pattern, entries, p);
    double alpha = squares / dot(p, q, n), before = squares;
    for (int i = 0; i < n; i++) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    }
    squares = dot(r, r, n);
    for (int i = 0; i < n; i++)
      p[i] = r[i] + squares / before * p[i];
  }
  double norm = dot(x, x, n);
  free(x), free(r), free(p), free(q);
  return norm;
}

int side = 120, step_count = 40;
static Pattern grid;

// The five-point Laplacian, and a little on its diagonal.
static double *setup(size_t *count) {
  int n = side * side, used = 0;
  const int offsets[] = {-side, -1, 0, 1, side};
  double *entries = malloc(5 * n * sizeof *entries);
  grid = (Pattern){n, calloc(n + 1, sizeof(int)), malloc(5 * n * sizeof(int))};
  for (int row = 0; row < n; grid.starts[++row] = used)
    for (int k = 0; k < 5; k++)
      if (row + offsets[k] >= 0 && row + offsets[k] < n) {
        grid.columns[used] = row + offsets[k];
        entries[used++] = offsets[k] ? -1 : uniform(4.1, 4.3);
      }
  *count = used;
  return entries;
}

static double primal(const double *x) { return norm_of_solution(x, &grid, step_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)norm_of_solution, enzyme_dup, x, dx, enzyme_const, &grid, step_count);
}
