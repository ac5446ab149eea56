// The `main` of a benchmark that compares two computations. It prints one `name value` pair a line.
#ifndef COMPARISON_H
#define COMPARISON_H

#include "../common.h"
#include <enzyme/enzyme.h>

// Each program defines these four functions.

// Makes the data, and returns how often each computation should run.
static int setup(void);
static void baseline(void);
static void measured(void);
// How far, relatively, the latest results are from what they should be.
static double error(void);

static double time_call(void (*volatile computation)(void)) {
  double start = now_ms();
  computation();
  return now_ms() - start;
}

int main(void) {
  double baseline_ms = INFINITY, measured_ms = INFINITY;
  for (int repeats = setup(); repeats > 0; repeats--) {
    baseline_ms = fmin(baseline_ms, time_call(baseline));
    measured_ms = fmin(measured_ms, time_call(measured));
  }
  printf("baseline_ms %.4f\nmeasured_ms %.4f\npeak_mb %.2f\n", baseline_ms, measured_ms, peak_mb());
  double off = error();
  if (!(fabs(off) < 1e-4))
    fprintf(stderr, "wrong derivative: it is off by %g\n", off);
  return !(fabs(off) < 1e-4);
}

#endif
