// A million tail calls need no stack, whether a function calls itself or two call each other.
// levels: -O2
#include <math.h>
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

enum { STEPS = 1000000 };

static double iterate(double rate, double state, long steps) {
  return steps ? iterate(rate, state / 2 + sin(rate * state), steps - 1) : state;
}

static void odd(double rate, double *state, long steps);

static void even(double rate, double *state, long steps) {
  *state = *state / 2 + cos(rate * *state);
  if (steps)
    odd(rate, state, steps - 1);
}

static void odd(double rate, double *state, long steps) {
  *state *= rate;
  if (steps)
    even(rate, state, steps - 1);
}

static double settle(double rate) {
  double state = iterate(rate, 1, STEPS);
  even(rate, &state, STEPS);
  return state;
}

int main(void) {
  double rate = 0.9;
  const double want = CENTRAL_DIFFERENCE(settle(rate), rate);
  CHECK_CLOSE(__enzyme_autodiff((void *)settle, rate), want, 1e-6);
  CHECK_CLOSE(__enzyme_fwddiff((void *)settle, rate, 1.0), want, 1e-6);
}
