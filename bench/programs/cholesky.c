// The negative log-likelihood of a Gaussian process, through an in-place Cholesky factorisation, by its
// hyperparameters.
#include "harness.h"

// Overwrites the lower triangle of `a` with L, where L L' = a.
static void factorise(double *a, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++) {
      double sum = a[i * n + j];
      for (int k = 0; k < j; k++)
        sum -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = i == j ? sqrt(sum) : sum / a[j * n + j];
    }
}

// Solves L x = b.
static void forward_substitute(double *x, const double *lower, const double *b, int n) {
  for (int i = 0; i < n; i++) {
    double sum = b[i];
    for (int k = 0; k < i; k++)
      sum -= lower[i * n + k] * x[k];
    x[i] = sum / lower[i * n + i];
  }
}

// `theta` holds the logarithms of the signal's variance and of the noise's, then an inverse length for each dimension.
static double negative_log_likelihood(const double *theta, const double *sites, const double *values, int n, int dim) {
  double signal = exp(theta[0]), noise = exp(theta[1]);
  const double *inverse_lengths = theta + 2;
  double *covariance = malloc(n * n * sizeof(double));
  double *whitened = malloc(n * sizeof(double));

  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      double squared = 0;
      for (int d = 0; d < dim; d++) {
        double apart = (sites[i * dim + d] - sites[j * dim + d]) * inverse_lengths[d];
        squared += apart * apart;
      }
      covariance[i * n + j] = signal * exp(-0.5 * squared);
    }
    covariance[i * n + i] = signal + noise;
  }
  factorise(covariance, n);
  forward_substitute(whitened, covariance, values, n);

  double total = 0.5 * n * log(2 * M_PI);
  for (int i = 0; i < n; i++)
    total += 0.5 * whitened[i] * whitened[i] + log(covariance[i * n + i]);
  free(whitened);
  free(covariance);
  return total;
}

// Sizes are not constants, as if they had been read with the data.
int site_count = 300, dimension = 6;
static double *locations, *measurements;

static double *setup(size_t *count) {
  locations = uniform_array(site_count * dimension, -1, 1);
  measurements = uniform_array(site_count, -1, 1);
  *count = 2 + dimension;
  double *theta = uniform_array(*count, 0.5, 1.5);
  theta[1] = log(0.1);
  return theta;
}

static double primal(const double *x) {
  return negative_log_likelihood(x, locations, measurements, site_count, dimension);
}

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)negative_log_likelihood, enzyme_dup, x, dx, enzyme_const, locations, enzyme_const,
                    measurements, site_count, dimension);
}
