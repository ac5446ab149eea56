// The squared output of two convolutional layers, by their filters.
#include "harness.h"

// Filters of 3 by 3 on square images, whose borders stay zero.
static void convolve(double *out, const double *in, const double *filters, int channels, int n) {
  for (int o = 0; o < channels; o++) {
    for (int c = 0; c < channels; c++)
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
          double weight = filters[((o * channels + c) * 3 + dy + 1) * 3 + dx + 1];
          for (int y = 1; y + 1 < n; y++)
            for (int x = 1; x + 1 < n; x++)
              out[(o * n + y) * n + x] += weight * in[(c * n + y + dy) * n + x + dx];
        }
    for (int i = 0; i < n * n; i++)
      out[o * n * n + i] = tanh(out[o * n * n + i]);
  }
}

static double loss(const double *filters, const double *image, int channels, int n) {
  int size = channels * n * n;
  double *hidden = calloc(size, sizeof *hidden), *out = calloc(size, sizeof *out), sum = 0;
  convolve(hidden, image, filters, channels, n);
  convolve(out, hidden, filters + 9 * channels * channels, channels, n);
  for (int i = 0; i < size; i++)
    sum += out[i] * out[i];
  free(hidden), free(out);
  return sum;
}

int channel_count = 12, side = 66;
static double *picture;

static double *setup(size_t *count) {
  picture = uniform_array(channel_count * side * side, -1, 1);
  return uniform_array(*count = 18 * channel_count * channel_count, -0.2, 0.2);
}

static double primal(const double *x) { return loss(x, picture, channel_count, side); }

static void gradient(const double *x, double *dx) {
  __enzyme_autodiff((void *)loss, enzyme_dup, x, dx, enzyme_const, picture, channel_count, side);
}
