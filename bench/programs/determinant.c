// A determinant by recursive expansion in minors, with an allocation in each call, by the matrix's entries.
#include "harness.h"

static double determinant(const double *matrix, int n) {
  if (n == 1)
    return matrix[0];

  double *minor = malloc((n - 1) * (n - 1) * sizeof(double));
  double sum = 0, sign = 1;
  for (int column = 0; column < n; column++) {
    int filled = 0;
    for (int i = 1; i < n; i++)
      for (int j = 0; j < n; j++)
        if (j != column)
          minor[filled++] = matrix[i * n + j];
    sum += sign * matrix[column] * determinant(minor, n - 1);
    sign = -sign;
  }
  free(minor);
  return sum;
}

// The size is not a constant, as if it had been read with the data.
int order = 9;

static double *setup(size_t *count) {
  *count = order * order;
  return uniform_array(*count, -1, 1);
}

static double primal(const double *x) { return determinant(x, order); }

static void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)determinant, enzyme_dup, x, dx, order); }
