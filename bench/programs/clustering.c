// The cost of k-means: each point's squared distance from its nearest centre, by the centres.
#include "harness.h"

static double squared_distance(const double *a, const double *b, int dim) {
  double sum = 0;
  for (int i = 0; i < dim; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

static double cost(const double *centres, const double *points, int n, int k, int dim) {
  double total = 0;
  for (int p = 0; p < n; p++) {
    double nearest = INFINITY;
    for (int c = 0; c < k; c++) {
      double distance = squared_distance(points + p * dim, centres + c * dim, dim);
      if (distance < nearest)
        nearest = distance;
    }
    total += nearest;
  }
  return total;
}

// Sizes are not constants, as if they had been read with the data.
int point_count = 8000, centre_count = 64, dimension = 24;
static double *samples;

static double *setup(size_t *count) {
  samples = uniform_array(point_count * dimension, -1, 1);
  *count = centre_count * dimension;
  return uniform_array(*count, -1, 1);
}

static double primal(const double *x) { return cost(x, samples, point_count, centre_count, dimension); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)cost, enzyme_dup, x, dx, enzyme_const, samples, point_count, centre_count, dimension);
}
