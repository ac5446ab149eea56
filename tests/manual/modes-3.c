#include "check.h"
#include <enzyme/enzyme.h>

static double f(double x, double *p) { return x * *p; }

#include "1"
#include "2"

/* These double the true derivative, so it shows that they are used. */
double tangent(double x, double dx, double *p, double *dp) { return 2 * (dx * *p + x * *dp); }
struct half augmented(double x, double *p, double *dp) { return (struct half){0, f(x, p)}; }
double reverse(double x, double *p, double *dp, double seed, void *tape) { return *dp += 2 * seed * x, 2 * seed * *p; }

int main(void) {
  double p = 3, dp = 0;
  CHECK(__enzyme_fwddiff((void *)f, 5.0, 1.0, &p, &dp) == 6);
  CHECK(__enzyme_autodiff((void *)f, 5.0, &p, &dp) == 6 && dp == 10);
}
