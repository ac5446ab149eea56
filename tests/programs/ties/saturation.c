// Derivatives stay finite where an intermediate overflows, and raise no flag that the function does not.
#include "check.h"
#include <fenv.h>
#include <math.h>

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);
extern int enzyme_strong_zero;

static double logistic(double x) { return x + 1 / (1 + exp(-x)); }
static double gumbel(double x) { return x + exp(-exp(-x)); }
static double squashed(double x) { return x + tanh(exp(-x)); }
static double flat_root(double x) { return x + cbrt(x * x * x * x); }

static double root(double x) { return x + sqrt(x); }
static double length(double x) { return x + hypot(x, x); }
static double power(double x) { return x + pow(x, 2 + x); }
static double zeroth_power(double x) { return x + pow(x, x - x); }

#define IN_BOTH_MODES(f, ...)                                                                     \
  CHECK_CLOSE(__enzyme_autodiff((void *)f, __VA_ARGS__), 1, 1e-12);                               \
  CHECK_CLOSE(__enzyme_fwddiff((void *)f, __VA_ARGS__, 1.0), 1, 1e-12)

int main(void) {
  volatile double far = -800, zero = 0;
  IN_BOTH_MODES(logistic, far);
  IN_BOTH_MODES(gumbel, far);
  IN_BOTH_MODES(squashed, far);
  IN_BOTH_MODES(flat_root, enzyme_strong_zero, zero);

  feclearexcept(FE_ALL_EXCEPT);
  IN_BOTH_MODES(root, zero);
  IN_BOTH_MODES(length, zero);
  IN_BOTH_MODES(power, zero);
  IN_BOTH_MODES(zeroth_power, zero);
  CHECK(!fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW));
}
