// The order parameter of coupled phase oscillators after some Euler steps, by their natural frequencies.
#include "harness.h"

static double coherence(const double *frequency, int n, int steps) {
  double *phase = calloc(n, sizeof *phase), *rate = malloc(n * sizeof *rate), real = 0, imaginary = 0;
  for (int t = 0; t < steps; t++) {
    for (int i = 0; i < n; i++) {
      double pull = 0;
      for (int j = 0; j < n; j++)
        pull += sin(phase[j] - phase[i]);
      rate[i] = frequency[i] + pull / n;
    }
    for (int i = 0; i < n; i++)
      phase[i] += 0.05 * rate[i];
  }
  for (int i = 0; i < n; i++)
    real += cos(phase[i]), imaginary += sin(phase[i]);
  free(phase), free(rate);
  return real * real + imaginary * imaginary;
}

int oscillator_count = 128, step_count = 50;

static double *setup(size_t *count) { return uniform_array(*count = oscillator_count, -2, 2); }

static double primal(const double *x) { return coherence(x, oscillator_count, step_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)coherence, enzyme_dup, x, dx, oscillator_count, step_count);
}
