// A dump without a body, a type that no function has, and an empty list of hooks only stop a run that reaches them.
// flags: -Wl,--unresolved-symbols=ignore-all
// expect-abort: calls_that_may_never_run.c:15
// expect-abort: `dump`: its body is not visible, as nothing in this link defines it [E201]
#include "check.h"

double __enzyme_autodiff(void *, ...);
void dump(double *);

int is_verbose, arity = 1, hook_count;
void (*hooks[4])(double *, float);

static double cost(double x) {
  if (is_verbose)
    dump(&x);
  for (int i = 0; i < hook_count; i++)
    hooks[i](&x, 1);
  return arity == 3 ? ((double (*)(double, double, double))hooks[0])(x, x, x) : x * x;
}

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)cost, 3.0), 6, 0);
  is_verbose = 1;
  __enzyme_autodiff((void *)cost, 3.0);
}
