// A layer of a network on many samples. All threads read the same weights.
// flags: -fopenmp
enum { SAMPLES = 2000, FEATURES = 64, UNITS = 32, INPUTS = FEATURES * UNITS };
#include "threads.h"

static const double *samples;

static void setup(void) { samples = uniform_array(SAMPLES * FEATURES, 0, 0.3); }

static double objective(const double *weights) {
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int i = 0; i < SAMPLES; i++)
    for (int unit = 0; unit < UNITS; unit++) {
      double sum = 0;
      for (int j = 0; j < FEATURES; j++)
        sum += weights[unit * FEATURES + j] * samples[i * FEATURES + j];
      loss += tanh(sum);
    }
  return loss;
}
