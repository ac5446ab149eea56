// A function without a body, a type that no function has, and an empty list of hooks only stop a run that reaches them.
// expect-abort: calls_that_may_never_run.c:13
// expect-abort: `getloadavg`: its body is not visible, as it comes from the shared library
#include "check.h"

double __enzyme_autodiff(void *, ...);

int asks_system, arity = 1, hook_count;
void (*hooks[4])(double *, float);

static double cost(double x) {
  if (asks_system)
    getloadavg(&x, 1);
  for (int i = 0; i < hook_count; i++)
    hooks[i](&x, 1);
  return arity == 3 ? ((double (*)(double, double, double))hooks[0])(x, x, x) : x * x;
}

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)cost, 3.0), 6, 0);
  asks_system = 1;
  __enzyme_autodiff((void *)cost, 3.0);
}
