// A pointer leads to a function that was found at run time. The program stops at the call.
// expect-abort: pointer_to_unseen_function.c:13
#include <dlfcn.h>
#include "check.h"

double __enzyme_autodiff(void *, ...);

static double quadratic(double x) { return x * x; }
static double (*penalty)(double) = quadratic;

static double cost(double x) {
  const double base = 3 * x;
  return base + penalty(x);
}

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)cost, 2.0), 7, 0);
  penalty = (double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
  CHECK_CLOSE(cost(8), 26, 1e-12);
  __enzyme_autodiff((void *)cost, 2.0);
  return 0;
}
