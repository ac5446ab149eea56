// A callee reads active data in one call and a constant block in another. The block is returned to the
// system before the reverse sweep, which must not touch it while it looks for a shadow.
#include "../gradient_check.h"

static double weigh(const double *items, double factor, int n) {
  return n ? items[n - 1] * factor + weigh(items, 0.5 * factor, n - 1) : 0;
}

static double with_table(double *x, int n) {
  double *table = malloc(64 << 20);
  for (int i = 0; i < n; i++) table[i] = i + 1;
  const double constant_part = weigh(table, x[0], n);
  free(table);
  return constant_part * weigh(x, x[1], n);
}
CHECK_GRADIENT(with_table)

int main(void) { return 0; }
