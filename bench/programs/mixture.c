// The log-likelihood of a Gaussian mixture with full covariances, by its weights, means and precision factors.
#include "harness.h"

// A component is a logit, a mean, and the packed rows of a lower-triangular factor of its precision matrix.
// The factor's diagonal is kept as logarithms, so that every choice of parameters is valid.
static int component_size(int dim) { return 1 + dim + dim * (dim + 1) / 2; }

static double log_sum_exp(const double *values, int n) {
  double largest = values[0];
  for (int i = 1; i < n; i++)
    if (values[i] > largest)
      largest = values[i];
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += exp(values[i] - largest);
  return largest + log(sum);
}

static double squared_distance(const double *offset, const double *factor, const double *diagonal, int dim) {
  double sum = 0;
  for (int i = 0; i < dim; i++) {
    const double *row = factor + i * (i + 1) / 2;
    double whitened = diagonal[i] * offset[i];
    for (int j = 0; j < i; j++)
      whitened += row[j] * offset[j];
    sum += whitened * whitened;
  }
  return sum;
}

static double log_likelihood(const double *theta, const double *points, int n, int dim, int components) {
  double *diagonals = malloc(components * dim * sizeof(double));
  double *log_scales = malloc(components * sizeof(double));
  double *terms = malloc(components * sizeof(double));
  double *offset = malloc(dim * sizeof(double));

  for (int k = 0; k < components; k++) {
    const double *component = theta + k * component_size(dim), *factor = component + 1 + dim;
    terms[k] = log_scales[k] = component[0];
    for (int i = 0; i < dim; i++) {
      double log_diagonal = factor[i * (i + 1) / 2 + i];
      diagonals[k * dim + i] = exp(log_diagonal);
      log_scales[k] += log_diagonal;
    }
  }
  double total = -n * (log_sum_exp(terms, components) + 0.5 * dim * log(2 * M_PI));

  for (int p = 0; p < n; p++) {
    for (int k = 0; k < components; k++) {
      const double *mean = theta + k * component_size(dim) + 1, *factor = mean + dim;
      for (int i = 0; i < dim; i++)
        offset[i] = points[p * dim + i] - mean[i];
      terms[k] = log_scales[k] - 0.5 * squared_distance(offset, factor, diagonals + k * dim, dim);
    }
    total += log_sum_exp(terms, components);
  }

  free(offset);
  free(terms);
  free(log_scales);
  free(diagonals);
  return total;
}

// Sizes are not constants, as if they had been read with the data.
int point_count = 2000, dimension = 16, component_count = 20;
static double *samples;

static double *setup(size_t *count) {
  samples = uniform_array(point_count * dimension, -1, 1);
  *count = component_count * component_size(dimension);
  return uniform_array(*count, -0.3, 0.3);
}

static double primal(const double *x) { return log_likelihood(x, samples, point_count, dimension, component_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)log_likelihood, enzyme_dup, x, dx, enzyme_const, samples, point_count, dimension,
                    component_count);
}
