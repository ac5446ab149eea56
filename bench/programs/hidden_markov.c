// The log-likelihood of a hidden Markov model with Gaussian emissions, by its transitions, means and precisions.
#include "harness.h"

static double likelihood(const double *x, const double *observed, int states, int length) {
  const double *transition = x, *mean = x + states * states, *precision = mean + states;
  double *belief = malloc(states * sizeof *belief), *next = malloc(states * sizeof *next), logarithm = 0;
  for (int i = 0; i < states; i++)
    belief[i] = 1.0 / states;
  for (int t = 0; t < length; t++) {
    double total = 0;
    for (int j = 0; j < states; j++) {
      double arriving = 0, error = (observed[t] - mean[j]) * precision[j];
      for (int i = 0; i < states; i++)
        arriving += belief[i] * transition[j * states + i];
      total += next[j] = arriving * precision[j] * exp(-0.5 * error * error);
    }
    for (int j = 0; j < states; j++)
      belief[j] = next[j] / total;
    logarithm += log(total);
  }
  free(belief), free(next);
  return logarithm;
}

int state_count = 48, observation_count = 4000;
static double *observations;

static double *setup(size_t *count) {
  observations = uniform_array(observation_count, -1, 2);
  return uniform_array(*count = state_count * (state_count + 2), 0.1, 1);
}

static double primal(const double *x) { return likelihood(x, observations, state_count, observation_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)likelihood, enzyme_dup, x, dx, enzyme_const, observations, state_count, observation_count);
}
