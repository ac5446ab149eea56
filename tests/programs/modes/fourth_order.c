// Both modes nest in every order, through loops, overwrites and the heap, and keep their perturbations apart.
#include <math.h>
#include "check.h"

extern int enzyme_const;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
static volatile int length = 3;

// exp(x) x^3
static double f(double x) {
  const int n = length;
  double *powers = malloc(n * sizeof *powers), product = exp(x);
  for (int i = 0; i < n; i++)
    powers[i] = x;
  for (int i = 0; i < n; i++)
    powers[0] = product *= powers[i];
  product = powers[0];
  free(powers);
  return product;
}

#define BOTH(name)                                                      \
  static double name##r(double x) { return __enzyme_autodiff(name, x); } \
  static double name##f(double x) { return __enzyme_fwddiff(name, x, 1.0); }
#define TWO_DEEP(name) BOTH(name) BOTH(name##r) BOTH(name##f)
TWO_DEEP(f) TWO_DEEP(frr) TWO_DEEP(frf) TWO_DEEP(ffr) TWO_DEEP(fff)
#define FOUR(name) name##rr, name##rf, name##fr, name##ff

static double sum(double x, double y) { return x + y; }
static double inner_in_reverse(double x) { return x * __enzyme_autodiff(sum, enzyme_const, x, 1.0); }
static double inner_forwards(double x) { return x * __enzyme_fwddiff(sum, enzyme_const, x, 1.0, 1.0); }

int main(void) {
  double (*const fourth[])(double) = {FOUR(frr), FOUR(frf), FOUR(ffr), FOUR(fff)};
  for (double x = 0; x < 1; x += 0.7)
    for (int i = 0; i < 16; i++)
      CHECK_CLOSE(fourth[i](x), exp(x) * (((x + 12) * x + 36) * x + 24), 1e-12);
  CHECK(__enzyme_autodiff(inner_in_reverse, 1.0) == 1 && __enzyme_fwddiff(inner_in_reverse, 1.0, 1.0) == 1);
  CHECK(__enzyme_autodiff(inner_forwards, 1.0) == 1 && __enzyme_fwddiff(inner_forwards, 1.0, 1.0) == 1);
}
