// Nothing stops where the value is not finite either, where a NaN is not selected, or where memory is absent.
// flags: --enzyme-trap-nan
// levels: -O0 -O2
#include "check.h"
#include <enzyme/enzyme.h>
#include <math.h>

static double logarithm(double x) { return log(2 * x); }
static double clamped(double x) { return fmax(x, log(x)); }
static double linear(const double *x) { return 3 * x[0]; }
static double cube(double x) { return x * x * x; }
static double slope(double x) { return __enzyme_autodiff(cube, x); }

int main(void) {
  double dx = 0;
  CHECK(isinf(__enzyme_autodiff(logarithm, 0.0)) && isinf(__enzyme_fwddiff(logarithm, 0.0, 1.0)));
  CHECK(__enzyme_autodiff(clamped, 0.0) == 1 && __enzyme_fwddiff(clamped, 0.0, 1.0) == 1);
  __enzyme_autodiff(linear, enzyme_dupnoneed, (double *)0, &dx);
  CHECK(dx == 3 && __enzyme_fwddiff(slope, 2.0, 1.0) == 12 && __enzyme_autodiff(slope, 2.0) == 12);
}
