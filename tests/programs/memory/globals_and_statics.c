// Active values that pass through globals, function statics and thread-local storage.
#include "../gradient_check.h"

static double coupling, table[8];
static _Thread_local double local_table[8];
static struct { int length; double *items; } shared;

static double through_globals(double *x, int n) {
  coupling = x[0] * x[1];
  for (int i = 0; i < n; i++) table[i] = coupling * x[i], local_table[i] = sin(table[i]), coupling += local_table[i / 2];
  return table[3] * local_table[n - 1];
}
CHECK_GRADIENT(through_globals)

static NOINLINE double *squared(const double *x) {
  static double result[2];
  result[0] = x[0] * x[0] - x[1] * x[1], result[1] = 2 * x[0] * x[1];
  return result;
}
static double static_result_buffer(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i += 2) total += squared(x + i)[i / 4] * x[i];
  return total;
}
CHECK_GRADIENT(static_result_buffer)

static double sum_shared(int from) { return from == shared.length ? 1 : shared.items[from] * sin(sum_shared(from + 1)); }
static double pointer_in_a_global(double *x, int n) {
  shared.items = x, shared.length = n;
  return sum_shared(0);
}
CHECK_GRADIENT(pointer_in_a_global)

static double lazily_built_table(double *x, int n) {
  static double *weights;
  if (!weights) {
    weights = malloc(n * sizeof *weights);
    for (int i = 0; i < n; i++) weights[i] = cos(i);
  }
  double total = 0;
  for (int i = 0; i < n; i++) total += weights[i] * x[i] * x[i];
  return total;
}
CHECK_GRADIENT(lazily_built_table)

static double volatile_temporaries(double *x, int n) {
  volatile double total = 1;
  for (volatile int i = 0; i < n; i++) total = total * x[i] + 1;
  return total;
}
CHECK_GRADIENT(volatile_temporaries)

int main(void) { return 0; }
