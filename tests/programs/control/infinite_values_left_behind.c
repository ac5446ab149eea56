// An infinite value is computed in one iteration or call, and only those of the others are used.
#include <math.h>
#include "check.h"

extern int enzyme_const;
double __enzyme_autodiff(void *, ...);

// The last term is carried out of the loop unused.
static double all_but_the_last(double p, const double *x, int n) {
  double sum = 0, previous = 0;
  for (int i = 0; i < n; i++) {
    sum += previous;
    previous = p * log(x[i]);
  }
  return sum;
}

static double only_the_last(double p, const double *x, int n) {
  double latest;
  int i = 0;
  do
    latest = p * log(x[i++]);
  while (latest < 0 && i < n);
  return latest;
}

static double term(double p, double x, int depth) { return depth ? term(p, x, depth - 1) + p : p * log(x); }

static double one_of_two_calls(double p, const double *x, int n) {
  const double doubtful = term(p, x[0], n), sure = term(p, x[1], n);
  return x[0] > 0 ? doubtful + sure : sure;
}

int main(void) {
  volatile int three = 3;
  const double ends_in_zero[3] = {2, 3, 0}, starts_with_zero[3] = {0, 0.5, 4};
  CHECK_CLOSE(__enzyme_autodiff((void *)all_but_the_last, 1.5, enzyme_const, ends_in_zero, three), log(6), 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)only_the_last, 1.5, enzyme_const, starts_with_zero, three), log(4), 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)one_of_two_calls, 1.5, enzyme_const, starts_with_zero, three), log(0.5) + 3, 1e-14);
  return 0;
}
