// The column is tested after its increment, so this loop does not say which columns it visits.
// flags: --enzyme-auto-sparsity
// expect-warning: this loop does not count up to a bound
#include "../check.h"
#include <enzyme/enzyme.h>

static volatile int size = 4;
static double x[4] = {1, 2, 3, 4}, total;

__attribute__((enzyme_sparse_accumulate)) static void add(double value, long column) { total += value * (column + 1); }
static double unit(long offset, long column) { return offset / 8 == column; }
static double zero(long offset) { return 0; }
static void accumulate(double value, long offset, long column) { add(value, column); }

static void products(const double *x, double *r) { r[0] = x[0] * x[1], r[1] = x[3] * x[2]; }

int main(void) {
  long n = size, column = 0;
  do
    __enzyme_fwddiff(products, x, __enzyme_todense(unit, accumulate, column), enzyme_dupnoneed, (double *)0,
                     __enzyme_todense(zero, accumulate, column));
  while (++column < n);
  CHECK_CLOSE(total, 2 * 1 + 1 * 2 + 4 * 3 + 3 * 4, 1e-14);
}
