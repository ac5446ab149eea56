// At the minimum of a least-squares term its adjoint is exactly zero. The guard that keeps zero times
// infinity out of the gradient must not keep the curvature out of the second derivative.
#include <math.h>
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

static double misfit(double x) {
  const double residual = log(x) - log(2);
  return residual * residual;
}

static double slope(double x) { return __enzyme_autodiff((void *)misfit, x); }
static double tangent(double x) { return __enzyme_fwddiff((void *)misfit, x, 1.0); }

int main(void) {
  volatile double best = 2;
  CHECK_CLOSE(slope(best), 0, 1e-15);
  CHECK_CLOSE(__enzyme_fwddiff((void *)slope, best, 1.0), 0.5, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)slope, best), 0.5, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)tangent, best), 0.5, 1e-14);
  return 0;
}
