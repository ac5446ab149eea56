// Stack storage of varying size and lifetime: VLAs and alloca in loops, and scoped arrays that share a slot.
#include <alloca.h>
#include "../gradient_check.h"

static double vla_per_iteration(double *x, int n) {
  double total = 0.3;
  for (int size = 1; size <= n; size++) {
    double work[size];
    for (int i = 0; i < size; i++) work[i] = x[i] * total + (i ? sin(work[i - 1]) : 0);
    if (size == 3) continue;
    total = cos(work[size - 1] * work[size / 2]);
    if (size == 7) break;
  }
  return total;
}
CHECK_GRADIENT(vla_per_iteration)

static double nested_vlas(double *x, int n) {
  double table[n][n], total = 0;
  for (int i = 0; i < n; i++) {
    double row[i + 1];
    for (int j = 0; j <= i; j++) {
      double powers[j + 1];
      powers[0] = x[i];
      for (int k = 1; k <= j; k++) powers[k] = powers[k - 1] * x[k];
      row[j] = powers[j] * powers[j / 2];
    }
    memcpy(table[i], row, sizeof row);
  }
  for (int i = 0; i < n; i++) total += table[i][i / 2] * table[n - 1][i];
  return total;
}
CHECK_GRADIENT(nested_vlas)

static double alloca_chain(double *x, int n) {
  struct Link { struct Link *below; double value; } *top = NULL;
  for (int i = 0; i < n; i++) {
    struct Link *link = alloca(sizeof *link);
    *link = (struct Link){top, top ? sin(top->value) + x[i] : x[i]};
    top = link;
  }
  double product = 1;
  for (; top; top = top->below) product *= top->value;
  return product;
}
CHECK_GRADIENT(alloca_chain)

static double scoped_arrays(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    { double bins[4] = {0}; bins[i % 4] += x[i], bins[n % 3] += total; total += bins[2] * bins[i % 4] * 0.3; }
    { int order[8]; for (int k = 0; k < n; k++) order[k] = (k * 3 + i) % n; total += x[order[i]] * x[order[1]]; }
    { _Alignas(64) double ones[4] = {1, 1, 1, 1}; ones[i % 3] = total; total = sin(ones[i % 2] * ones[2]); }
  }
  return total;
}
CHECK_GRADIENT(scoped_arrays)

// Without reuse of the stack, this would need 160 MB of it.
static double vla_in_long_loop(double *x, int n) {
  double total = 0;
  for (int step = 0; step < 20000; step++) {
    double work[128 * n];
    work[step % 1000] = x[step % n], work[1001] = total;
    total += 1e-4 * cos(work[step % 1000] * work[993 + n]);
  }
  return total;
}
CHECK_GRADIENT(vla_in_long_loop)

int main(void) { return 0; }
