// The power in a band of a chirp's spectrum, by KissFFT: by the chirp's amplitude, frequency and sweep.
#include "check.h"
#include <kissfft/kiss_fft.h>

enum { POINTS = 960, INPUTS = 3 };

static double band_power(const double *chirp) {
  kiss_fft_cpx signal[POINTS], spectrum[POINTS];
  for (int i = 0; i < POINTS; i++) {
    const double time = (double)i / POINTS, phase = chirp[1] * time + chirp[2] * time * time;
    signal[i] = (kiss_fft_cpx){chirp[0] * cos(phase), chirp[0] * sin(phase)};
  }
  kiss_fft_cfg plan = kiss_fft_alloc(POINTS, 0, NULL, NULL);
  kiss_fft(plan, signal, spectrum);
  kiss_fft_free(plan);
  double power = 0;
  for (int i = 4; i < 9; i++)
    power += (double)spectrum[i].r * spectrum[i].r + (double)spectrum[i].i * spectrum[i].i;
  return power;
}

static void gradient(const double *chirp, double *by_chirp) {
  __enzyme_autodiff((void *)band_power, enzyme_dup, chirp, by_chirp);
}

int main(void) {
  const char *const names[INPUTS] = {"amplitude", "frequency", "sweep"};
  double chirp[INPUTS] = {1.5, 35, 20};
  // The default build computes in single precision.
  return check(&(Problem){band_power, gradient, INPUTS, names, .step = 5e-4, .tolerance = 2e-3}, chirp);
}
