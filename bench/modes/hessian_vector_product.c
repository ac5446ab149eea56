// Forward mode over the gradient against the gradient alone, on the loss of a logistic regression.
#include "comparison.h"

static double loss(const double *weights, const double *features, int n, int dim) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    double margin = 0;
    for (int j = 0; j < dim; j++)
      margin += weights[j] * features[i * dim + j];
    total += log1p(exp(-margin));
  }
  return total;
}

// Sizes are not constants, as if they had been read with the data.
int sample_count = 20000, dimension = 50;
static double *samples, *x, *direction, *slope, *product;

static int setup(void) {
  samples = uniform_array(sample_count * dimension, -1, 1);
  x = uniform_array(dimension, -1, 1);
  direction = uniform_array(dimension, -1, 1);
  slope = malloc(dimension * sizeof *slope);
  product = malloc(dimension * sizeof *product);
  return 20;
}

static void gradient(const double *at, double *result) {
  memset(result, 0, dimension * sizeof *result);
  __enzyme_autodiff_void((void *)loss, at, result, enzyme_const, samples, sample_count, dimension);
}

static void baseline(void) { gradient(x, slope); }

static void measured(void) { __enzyme_fwddiff_void((void *)gradient, x, direction, slope, product); }

static double error(void) {
  const double step = 1e-7, before = slope[0];
  for (int j = 0; j < dimension; j++)
    x[j] += step * direction[j];
  baseline();
  return (slope[0] - before) / step / product[0] - 1;
}
