// The cross-entropy of a classifier with two hidden layers of rectifiers, on a whole batch at once, by its weights.
#include "harness.h"

// `out` is rows by columns, and `in` is rows by depth.
static void layer(double *out, const double *in, const double *weights, int rows, int depth, int columns) {
  const double *bias = weights + depth * columns;
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < columns; j++)
      out[i * columns + j] = bias[j];
    for (int k = 0; k < depth; k++)
      for (int j = 0; j < columns; j++)
        out[i * columns + j] += in[i * depth + k] * weights[k * columns + j];
  }
}

static void rectify(double *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = values[i] > 0 ? values[i] : 0;
}

static double loss(const double *weights, const double *inputs, const int *labels, int batch, int width, int classes) {
  double *first = malloc(batch * width * sizeof(double)), *second = malloc(batch * width * sizeof(double));
  double *scores = malloc(batch * classes * sizeof(double));
  layer(first, inputs, weights, batch, width, width);
  rectify(first, batch * width);
  layer(second, first, weights + (width + 1) * width, batch, width, width);
  rectify(second, batch * width);
  layer(scores, second, weights + 2 * (width + 1) * width, batch, width, classes);

  double total = 0;
  for (int i = 0; i < batch; i++) {
    double sum = 0;
    for (int j = 0; j < classes; j++)
      sum += exp(scores[i * classes + j]);
    total += log(sum) - scores[i * classes + labels[i]];
  }
  free(scores);
  free(second);
  free(first);
  return total / batch;
}

// Sizes are not constants, as if they had been read with the data.
int batch_size = 1024, layer_width = 96, class_count = 16;
static double *images;
static int *answers;

static double *setup(size_t *count) {
  images = uniform_array(batch_size * layer_width, -1, 1);
  answers = malloc(batch_size * sizeof *answers);
  for (int i = 0; i < batch_size; i++)
    answers[i] = uniform(0, class_count);
  *count = (layer_width + 1) * (2 * layer_width + class_count);
  return uniform_array(*count, -0.2, 0.2);
}

static double primal(const double *x) { return loss(x, images, answers, batch_size, layer_width, class_count); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)loss, enzyme_dup, x, dx, enzyme_const, images, enzyme_const, answers, batch_size,
                    layer_width, class_count);
}
