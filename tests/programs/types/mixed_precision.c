// float, double, long double and _Float16, converted into each other and kept in memory.
#include "../gradient_check.h"

static double float_storage_double_sums(double *x, int n) {
  float stored[8];
  double total = 0;
  for (int i = 0; i < n; i++) stored[i] = sinf(x[i]) * 2;
  for (int i = 1; i < n; i++) total += (double)stored[i] * stored[i - 1], stored[i] *= stored[0];
  x[0] = stored[3];
  return total;
}
CHECK_FLOAT_GRADIENT(float_storage_double_sums)

static double extended_precision(double *x, int n) {
  long double *terms = malloc(n * sizeof *terms), copy[8], total = 0;
  for (int i = 0; i < n; i++) terms[i] = expl(x[i]) / (1 + (long double)x[0] * x[0]);
  memcpy(copy, terms, n * sizeof *terms);
  memmove(copy + 1, copy, (n - 1) * sizeof *terms);
  for (int i = 0; i < n; i++) total = fmal(sinl(total), copy[i], powl(terms[i], fabsl(x[i]))), terms[i] = 0;
  free(terms);
  return total;
}
CHECK_GRADIENT(extended_precision)

static double half_precision(double *x, int n) {
  _Float16 stored[8], total = 0;
  for (int i = 0; i < n; i++) stored[i] = x[i];
  for (int i = 0; i < n / 2; i++) stored[i] *= stored[i + 4], total += stored[i] / 2;
  return total;
}
CHECK_GRADIENT_WITHIN(half_precision, 0.125, 2e-2)

static double compensated_sum(double *x, int n) {
  double sum = 0, lost = 0;
  for (int i = 0; i < n; i++) {
    const double term = x[i] * x[i] - lost, next = sum + term;
    lost = (next - sum) - term, sum = next;
  }
  return sum;
}
CHECK_GRADIENT(compensated_sum)

static double table_lookup(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    const double position = 2.1 * fabs(x[i]);
    const unsigned cell = position;
    total += x[cell] + (position - cell) * (x[cell + 1] - x[cell]) + floor(position) * x[i] + lround(x[i]);
  }
  return total;
}
CHECK_GRADIENT(table_lookup)

static double one_buffer_two_widths(double *x, int n) {
  void *scratch = malloc(n * sizeof(double));
  float *narrow = scratch;
  double *wide = scratch, total = 0;
  for (int i = 0; i < n; i++) narrow[i] = x[i];
  for (int i = 1; i < n; i++) total += narrow[i] * narrow[i - 1];
  for (int i = 0; i < n; i++) wide[i] = 0.1 * x[i] * total;
  for (int i = 1; i < n; i++) total += wide[i] * wide[i - 1];
  free(scratch);
  return total;
}
CHECK_FLOAT_GRADIENT(one_buffer_two_widths)

int main(void) { return 0; }
