// The residual of a least-squares problem, by Householder reflections in place, by the matrix and its last column.
#include "harness.h"

// The matrix is stored column by column.
static double residual(const double *x, int rows, int columns) {
  double *a = malloc(rows * columns * sizeof *a), sum = 0;
  memcpy(a, x, rows * columns * sizeof *a);
  for (int k = 0; k + 1 < columns; k++) {
    double *v = a + k * rows, squares = 0;
    for (int i = k; i < rows; i++)
      squares += v[i] * v[i];
    double length = copysign(sqrt(squares), v[k]);
    v[k] += length;
    for (int j = k + 1; j < columns; j++) {
      double *column = a + j * rows, product = 0;
      for (int i = k; i < rows; i++)
        product += v[i] * column[i];
      product /= length * v[k];
      for (int i = k; i < rows; i++)
        column[i] -= product * v[i];
    }
  }
  for (int i = columns - 1; i < rows; i++)
    sum += a[(columns - 1) * rows + i] * a[(columns - 1) * rows + i];
  free(a);
  return sum;
}

int row_count = 400, column_count = 150;

static double *setup(size_t *count) { return uniform_array(*count = row_count * column_count, -1, 1); }

static double primal(const double *x) { return residual(x, row_count, column_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)residual, enzyme_dup, x, dx, row_count, column_count);
}
