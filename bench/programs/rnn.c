// The squared error of a dense recurrent network that predicts the next item of a sequence, by its weights.
#include "harness.h"

// y += matrix * x
static void multiply_add(double *y, const double *matrix, const double *x, int rows, int columns) {
  for (int i = 0; i < rows; i++) {
    double sum = 0;
    for (int j = 0; j < columns; j++)
      sum += matrix[i * columns + j] * x[j];
    y[i] += sum;
  }
}

static double sequence_loss(const double *weights, const double *sequence, int steps, int features, int hidden) {
  const double *input_weights = weights;
  const double *state_weights = input_weights + hidden * features;
  const double *state_bias = state_weights + hidden * hidden;
  const double *output_weights = state_bias + hidden;
  const double *output_bias = output_weights + features * hidden;

  double *state = calloc(hidden, sizeof(double));
  double *activation = malloc(hidden * sizeof(double));
  double *prediction = malloc(features * sizeof(double));
  double loss = 0;

  for (int t = 0; t < steps; t++) {
    const double *item = sequence + t * features, *next = item + features;
    for (int i = 0; i < hidden; i++)
      activation[i] = state_bias[i];
    multiply_add(activation, input_weights, item, hidden, features);
    multiply_add(activation, state_weights, state, hidden, hidden);
    for (int i = 0; i < hidden; i++)
      state[i] = tanh(activation[i]);

    for (int i = 0; i < features; i++)
      prediction[i] = output_bias[i];
    multiply_add(prediction, output_weights, state, features, hidden);
    for (int i = 0; i < features; i++) {
      double error = prediction[i] - next[i];
      loss += error * error;
    }
  }

  free(prediction);
  free(activation);
  free(state);
  return loss / steps;
}

// Sizes are not constants, as if they had been read with the data.
int step_count = 500, feature_count = 32, hidden_count = 96;
static double *series;

static double *setup(size_t *count) {
  series = uniform_array((step_count + 1) * feature_count, -1, 1);
  *count = hidden_count * (feature_count + hidden_count + 1) + feature_count * (hidden_count + 1);
  return uniform_array(*count, -0.1, 0.1);
}

static double primal(const double *x) { return sequence_loss(x, series, step_count, feature_count, hidden_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)sequence_loss, enzyme_dup, x, dx, enzyme_const, series, step_count, feature_count,
                    hidden_count);
}
