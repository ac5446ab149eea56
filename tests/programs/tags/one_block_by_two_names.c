// The function writes through one name and reads through another, and nothing in it says that they agree.
#include "gradient_check.h"

static double *writing, *reading;

static __attribute__((constructor(101))) void carve(void) {
  writing = calloc(12, sizeof *writing);
  reading = writing + 2;
}

static double overlapping_globals(double *x, int n) {
  for (int i = 0; i < n; i++) writing[i] = x[i] * x[0];
  double total = 0;
  for (int i = 0; i < n - 2; i++) total += sin(reading[i]) * (i + 1);
  return total;
}
CHECK_GRADIENT(overlapping_globals)

typedef struct {
  int count;
  double *work;
} Plan;

static double planned(const Plan *plan, const double *result, const double *x) {
  for (int i = 0; i < plan->count; i++) plan->work[i] = exp(x[i]) * x[0];
  return result[1] * result[plan->count - 1];
}

static double state[8];

static double named_and_passed(double *alias, const double *x, int n) {
  for (int i = 0; i < n; i++) state[i] = x[i] * x[i];
  return alias[2] * alias[n - 1];
}

static double *volatile hidden = state;

int main(void) {
  double work[8], x[8], first[8] = {0}, second[8] = {0};
  memcpy(x, check_point, sizeof x);
  const int n = check_input_count;
  const Plan plan = {n, work};
  __enzyme_autodiff((void *)planned, enzyme_const, &plan, enzyme_const, work, x, first);
  __enzyme_autodiff((void *)named_and_passed, enzyme_const, hidden, x, second, n);
  for (int i = 0; i < n; i++) {
    CHECK_CLOSE(first[i], CENTRAL_DIFFERENCE(planned(&plan, work, x), x[i]), 1e-7);
    CHECK_CLOSE(second[i], CENTRAL_DIFFERENCE(named_and_passed(hidden, x, n), x[i]), 1e-7);
  }
  return 0;
}
