// The power in a band of a chirp's spectrum, by KissFFT: by the chirp's amplitude, frequency and sweep.
#include "check.h"
#include <kissfft/kiss_fft.h>

enum { POINTS = 960, INPUTS = 3 };

static kiss_fft_cfg kept_plan;

static double power_by(kiss_fft_cfg plan, const double *chirp) {
  kiss_fft_cpx signal[POINTS], spectrum[POINTS];
  for (int i = 0; i < POINTS; i++) {
    const double time = (double)i / POINTS, phase = chirp[1] * time + chirp[2] * time * time;
    signal[i] = (kiss_fft_cpx){chirp[0] * cos(phase), chirp[0] * sin(phase)};
  }
  kiss_fft(plan, signal, spectrum);
  double power = 0;
  for (int i = 4; i < 9; i++)
    power += (double)spectrum[i].r * spectrum[i].r + (double)spectrum[i].i * spectrum[i].i;
  return power;
}

static double band_power(const double *chirp) { return power_by(kept_plan, chirp); }

static double with_own_plan(const double *chirp) {
  kiss_fft_cfg plan = kiss_fft_alloc(POINTS, 0, NULL, NULL);
  const double power = power_by(plan, chirp);
  kiss_fft_free(plan);
  return power;
}

static void gradient_with_own_plan(const double *chirp, double *by_chirp) {
  __enzyme_autodiff((void *)with_own_plan, enzyme_dup, chirp, by_chirp);
}

static void gradient(const double *chirp, double *by_chirp) {
  __enzyme_autodiff((void *)band_power, enzyme_dup, chirp, by_chirp);
}

int main(void) {
  const char *const names[INPUTS] = {"amplitude", "frequency", "sweep"};
  double chirp[INPUTS] = {1.5, 35, 20};
  // The default build computes in single precision.
  const Problem problem = {band_power, gradient, INPUTS, names, .step = 5e-4, .tolerance = 2e-3};
  kept_plan = kiss_fft_alloc(POINTS, 0, NULL, NULL);
  compare(&problem, chirp, "the same with the plan made inside", gradient_with_own_plan);
  return check(&problem, chirp);
}
