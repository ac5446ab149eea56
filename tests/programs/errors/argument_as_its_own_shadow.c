// The direction is the point itself, and a pointer may lead to it or to constant data. The two cannot be
// told apart, so the program stops instead of returning zero.
// expect-abort: argument_as_its_own_shadow.c:19
#include "check.h"

extern int enzyme_const, enzyme_runtime_activity;
double __enzyme_fwddiff(void *, ...);

static double product(const double *fitted, const double *fixed, int use_fitted) {
  const double *source = use_fitted ? fitted : fixed;
  return source[0] * source[1];
}

int main(void) {
  volatile int yes = 1;
  double x[2] = {2, 3}, copy[2] = {2, 3}, fixed[2] = {5, 7};
  CHECK_CLOSE(__enzyme_fwddiff((void *)product, x, copy, enzyme_const, fixed, yes), 12, 0);
  CHECK_CLOSE(__enzyme_fwddiff((void *)product, enzyme_runtime_activity, x, x, enzyme_const, fixed, yes), 0, 0);
  __enzyme_fwddiff((void *)product, x, x, enzyme_const, fixed, yes);
  return 0;
}
