// Values and pointers that start as constants and become active later, or the other way round.
#include "../gradient_check.h"

static double becomes_active_after_rounds(double *x, int n) {
  double stages[5] = {1, 2, 3, 4, 5}, total = 0;
  for (int i = 0; i < n; i++) {
    total += stages[4] * stages[3];
    for (int k = 4; k > 0; k--) stages[k] = stages[k - 1];
    stages[0] = i < 3 ? x[i] : 0.5;
  }
  return total;
}
CHECK_GRADIENT(becomes_active_after_rounds)

static double defaults[8] = {1, 2, 3, 4, 5, 6, 7, 8};
static double pointer_starts_at_a_global(double *x, int n) {
  const double *previous = defaults;
  double total = 0;
  for (int i = 0; i < n; i += 2) total += previous[0] * previous[1] * x[i], previous = x + i;
  return total;
}
CHECK_GRADIENT(pointer_starts_at_a_global)

static double optional_outputs(const double *x, int n, double *squares, double *count) {
  if (n == 0) return 0;
  if (squares) *squares += *x * *x;
  if (count) *count += 1;
  return optional_outputs(x + 1, n - 1, squares, count) + *x;
}
static double null_and_discarded_outputs(double *x, int n) {
  static double discarded;
  double squares = 0, count = 0;
  const double sum = optional_outputs(x, n, NULL, &count) * optional_outputs(x, n, n > 3 ? &squares : &discarded, NULL);
  return sum * squares / count + optional_outputs(x, n, n > 3 ? &discarded : &squares, NULL);
}
CHECK_GRADIENT(null_and_discarded_outputs)

static double ping_pong_between_globals(double *x, int n) {
  static double even[8], odd[8];
  double *now = even, *next = odd;
  memcpy(now, x, sizeof even);
  for (int step = 0; step < n / 2; step++) {
    for (int i = 0; i < n; i++) next[i] = now[i] * cos(now[(i + 1) % n]);
    double *old = now;
    now = next, next = old;
  }
  return now[0] * odd[3];
}
CHECK_GRADIENT(ping_pong_between_globals)

static double memoised(const double *x, int k, double *cache, char *known) {
  if (k < 2) return x[k];
  if (!known[k]) cache[k] = sin(memoised(x, k - 1, cache, known) * x[k]) + memoised(x, k - 2, cache, known), known[k] = 1;
  return cache[k];
}
static double dynamic_programme(double *x, int n) {
  double cache[8];
  char known[8] = {0};
  return memoised(x, n - 1, cache, known);
}
CHECK_GRADIENT(dynamic_programme)

int main(void) { return 0; }
