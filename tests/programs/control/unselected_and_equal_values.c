// Infinite or undefined values that are computed but not chosen, and branches on equality with a constant.
#include "../gradient_check.h"

static double guarded_by_a_select(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const double root = sqrt(x[i]), logarithm = log(x[i]), arc = asin(x[i]);
    total += (x[i] > 0 ? root * logarithm : x[i]) + (fabs(x[i]) < 1 ? arc * x[0] : 0);
  }
  return total;
}
CHECK_GRADIENT(guarded_by_a_select)

static double self_interaction_skipped(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      const double inverse = 1 / (x[i] - x[j]);
      if (i != j) total += inverse * inverse * x[i];
    }
  return total;
}
CHECK_GRADIENT(self_interaction_skipped)

static double loser_of_min_and_max(double *x, int n) {
  const double zero = n - 8;
  return fmin(x[0] / zero, x[1] * x[2]) + fmax(sqrt(x[1]), x[3]) + fmax(x[3] * log(zero * x[0]), x[4]);
}
CHECK_GRADIENT(loser_of_min_and_max)

static double stored_but_never_read(double *x, int n) {
  double logs[8], total = 0;
  for (int i = 0; i < n; i++) logs[i] = x[0] * log(x[i]);
  for (int i = 0; i < n; i++)
    if (x[i] > 0) total += logs[i];
  return total;
}
CHECK_GRADIENT(stored_but_never_read)

static double last_iteration_unused(double *x, int n) {
  double term = x[0], total = 0;
  for (int left = n - 1; left >= 0; left--) total += term, term = term * x[left] / left;
  return total;
}
CHECK_GRADIENT(last_iteration_unused)

static double best_starts_infinite(double *x, int n) {
  double best = -INFINITY, sum = 0;
  for (int i = 0; i < n; i++) {
    const double next = fmax(best, x[i]);
    sum = sum * exp(best - next) + exp(x[i] - next), best = next;
  }
  return best + log(sum);
}
CHECK_GRADIENT(best_starts_infinite)

// At the checked point each comparison is true, and both arms are the same function.
static double equal_to_constants(double *x, int n) {
  double total = x[0] == 0.73 ? x[0] * x[0] : exp(2 * log(x[0]));
  if (x[2] != 0.38) total += x[2] * x[3] * n / 8;
  else total += x[3] * x[2];
  if (x[3] >= 1.57 && x[3] <= 1.57) x[4] = sin(x[3]);
  else x[4] = cos(x[3] - M_PI / 2);
  const double offset = x[5] - 0.91;
  return total + (offset == 0 ? offset * x[6] : sin(offset) * x[6]);
}
CHECK_GRADIENT(equal_to_constants)

int main(void) { return 0; }
