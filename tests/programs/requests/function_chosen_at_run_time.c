// The function to differentiate is behind a pointer. One that fits but is never meant does no harm.
#include <math.h>
#include "check.h"

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

static double square(double x) { return x * x; }
static double opaque(double x) { __asm__("fsqrt" : "+t"(x)); return x; }
static double dot(const double *x, int n) { return x[0] * x[n - 1]; }

double (*table[])(double) = {square, sin, opaque};
double (*volatile objective)(const double *, int) = dot;
static double through(double x, int which) { return x * table[which](x); }

int main(int one, char **words) {
  CHECK_CLOSE(__enzyme_autodiff((void *)table[one - 1], 3.0), 6, 0);
  CHECK_CLOSE(__enzyme_fwddiff((void *)table[one], 3.0, 2.0), 2 * cos(3), 1e-15);
  CHECK_CLOSE(__enzyme_autodiff((void *)through, 3.0, one - 1), 27, 0);
  double x[] = {2, 5}, gradient[2] = {0};
  __enzyme_autodiff((void *)objective, x, gradient, 2);
  CHECK(gradient[0] == 5 && gradient[1] == 2);
  return 0;
}
