// Forward mode in eight directions against one, on a spectrum of damped waves.
#include "comparison.h"

enum { WIDTH = 8 };
typedef struct {
  double lane[WIDTH];
} Lanes;

static double misfit(const double *waves, int count, int samples) {
  double total = 0;
  for (int sample = 0; sample < samples; sample++) {
    double time = 0.01 * sample, signal = 0;
    for (const double *wave = waves; wave < waves + 4 * count; wave += 4)
      signal += wave[0] * exp(-wave[1] * time) * sin(wave[2] * time + wave[3]);
    total += log1p(signal * signal);
  }
  return total;
}

// Sizes are not constants, as if they had been read with the data.
int wave_count = 200, sample_count = 1000;
static double *x, *directions, one;
static Lanes all;

static int setup(void) {
  x = uniform_array(4 * wave_count, 0.1, 1);
  directions = uniform_array(WIDTH * 4 * wave_count, -1, 1);
  return 20;
}

static void baseline(void) {
  one = __enzyme_fwddiff((void *)misfit, x, directions + 4 * wave_count, wave_count, sample_count);
}

static void measured(void) {
  all = ENZYME_RETURNING(Lanes, __enzyme_fwddiff, (void *)misfit, enzyme_width, WIDTH, enzyme_dupv,
                         4 * wave_count * sizeof(double), x, directions, wave_count, sample_count);
}

static double error(void) { return all.lane[1] / one - 1; }
