// What was computed under another rounding mode is not computed again under this one.
#include "check.h"
#include <fenv.h>
#include <math.h>
#pragma STDC FENV_ACCESS ON

void __enzyme_autodiff(void *, ...);

static double stairs(const double *x, int n) {
  double sum = 0;
  fesetround(FE_DOWNWARD);
  for (int i = 0; i < n; i++)
    sum += x[i] * (nearbyint(x[i]) + lrint(x[i]));
  fesetround(FE_TONEAREST);
  return sum;
}

int main(void) {
  double x[3] = {0.75, 1.75, 2.75}, dx[3] = {0};
  __enzyme_autodiff((void *)stairs, x, dx, 3);
  for (int i = 0; i < 3; i++)
    CHECK_CLOSE(dx[i], 2 * i, 0);
}
