// The `main` of a benchmark on two threads. Its baseline is the time that the gradient would take there, if it sped
// up as much as the primal does.
#ifndef THREADS_H
#define THREADS_H

#include "../common.h"
#include <enzyme/enzyme.h>
#ifdef _OPENMP
#include <omp.h>
#endif

// How many threads the objective is to use.
static int threads;

// Each program defines these, and `INPUTS`.
static void setup(void);
static double objective(const double *x);

int main(void) {
  setup();
  double *x = uniform_array(INPUTS, -1, 1), *gradient = calloc(INPUTS, sizeof *x);
  double primal_ms[2] = {INFINITY, INFINITY}, gradient_ms[2] = {INFINITY, INFINITY};
  double (*volatile primal)(const double *) = objective;
  for (int round = 0; round < 120; round++) {
    const int extra = round / 3 % 2;
    threads = 1 + extra;
#ifdef _OPENMP
    omp_set_num_threads(threads);
#endif
    memset(gradient, 0, INPUTS * sizeof *x);
    const double start = now_ms(), middle = (primal(x), now_ms());
    __enzyme_autodiff((void *)objective, x, gradient);
    gradient_ms[extra] = fmin(gradient_ms[extra], now_ms() - middle);
    primal_ms[extra] = fmin(primal_ms[extra], middle - start);
  }
  printf("baseline_ms %.4f\nmeasured_ms %.4f\npeak_mb %.2f\nprimal_ms %.4f\n",
         gradient_ms[0] * primal_ms[1] / primal_ms[0], gradient_ms[1], peak_mb(), primal_ms[1]);

  const double step = 1e-6, *direction = uniform_array(INPUTS, 0, 1);
  double along = 0, ends[2];
  for (int side = 0; side < 2; side++) {
    for (int i = 0; i < INPUTS; i++)
      x[i] += (side ? 2 : -1) * step * direction[i], along += side * gradient[i] * direction[i];
    ends[side] = objective(x);
  }
  const double off = (ends[1] - ends[0]) / (2 * step) / along - 1;
  if (!(fabs(off) < 1e-4))
    fprintf(stderr, "wrong derivative: it is off by %g\n", off);
  return !(fabs(off) < 1e-4);
}

#endif
