// Loops that look like independent sums but are not, so their iterations cannot be reversed one by one.
#include "../gradient_check.h"

static double sum_read_in_the_loop(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += total > 1 ? x[i] : exp(x[i]) * (1 + total);
  return total;
}
CHECK_GRADIENT(sum_read_in_the_loop)

static double scratch_partly_rewritten(double *x, int n) {
  double scratch[4] = {1, 1, 1, 1}, total = 0;
  for (int i = 0; i < n; i++) {
    for (int k = 0; k <= (n - i) % 4; k++) scratch[k] = sin(x[i] * (k + 1));
    for (int k = 0; k < 4; k++) total += scratch[k] * scratch[3 - k];
  }
  return total;
}
CHECK_GRADIENT(scratch_partly_rewritten)

static double scratch_read_afterwards(double *x, int n) {
  double scratch[8], total = 0;
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < n; k++) scratch[k] = x[i] * x[k];
    for (int k = 0; k < n; k++) total += sin(scratch[k]);
  }
  return total + scratch[2] * scratch[3];
}
CHECK_GRADIENT(scratch_read_afterwards)

static double inputs_overwritten_afterwards(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += exp(x[i]) * x[n - 1 - i];
  for (int i = 0; i < n; i++) x[i] = cos(x[i]);
  return total;
}
CHECK_GRADIENT(inputs_overwritten_afterwards)

static double sum_sometimes_discarded(double *x, int n) {
  double total = 0, last = 0, alternating = 0;
  for (int i = 0; i < n; i++) {
    last = sin(x[i]) * x[0];
    total = i == 3 ? 0 : total + last;
    alternating = last - alternating;
  }
  return total > 100 ? 0 : total + last + alternating;
}
CHECK_GRADIENT(sum_sometimes_discarded)

static double sum_kept_in_its_input(double *x, int n) {
  for (int i = 0; i < n; i++) x[4] += x[i] * x[i];
  return x[4];
}
CHECK_GRADIENT(sum_kept_in_its_input)

static double shifted_by_a_variable(double *x, int n) {
  double line[72], total = 0;
  for (int i = 0; i < 9 * n; i++) line[i] = x[i % n] + 0.01 * i;
  for (int shift = -3; shift <= 3; shift++)
    for (int i = 3; i < 8 * n; i++) line[i] = 0.5 * line[i + shift] + 0.1 * line[i] * line[i - 1];
  for (int i = 1; i < 8 * n; i++) total += line[i - 1] * line[i + 1] * line[i / 2] * line[5];
  return total;
}
CHECK_GRADIENT(shifted_by_a_variable)

int main(void) { return 0; }
