// The price of a cap in the LIBOR market model, by Monte Carlo, by the initial rates and their volatilities.
#include "harness.h"

static double price(const double *x, const double *normals, int n, int paths) {
  const double period = 0.25, *volatility = x + n;
  double *rates = malloc(n * sizeof *rates), total = 0;
  for (int path = 0; path < paths; path++) {
    memcpy(rates, x, n * sizeof *rates);
    for (int t = 0; t < n; t++) {
      double shock = sqrt(period) * normals[path * n + t], drift = 0;
      for (int i = t + 1; i < n; i++) {
        double sigma = volatility[i - t - 1];
        drift += period * sigma * rates[i] / (1 + period * rates[i]);
        rates[i] *= exp(period * sigma * (drift - 0.5 * sigma) + sigma * shock);
      }
    }
    double discount = 1;
    for (int i = 0; i < n; i++) {
      discount /= 1 + period * rates[i];
      total += discount * fmax(rates[i] - 0.12, 0);
    }
  }
  free(rates);
  return total / paths;
}

int maturities = 40, path_count = 1000;
static double *shocks;

static double *setup(size_t *count) {
  shocks = uniform_array(path_count * maturities, -1.7, 1.7);
  return uniform_array(*count = 2 * maturities, 0.1, 0.2);
}

static double primal(const double *x) { return price(x, shocks, maturities, path_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)price, enzyme_dup, x, dx, enzyme_const, shocks, maturities, path_count);
}
