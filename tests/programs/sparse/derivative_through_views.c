// Annotations hold in a function with views that is itself differentiated.
// flags: --enzyme-auto-sparsity
// expect-warning: its function is itself differentiated
#include "../check.h"
#include <enzyme/enzyme.h>

static volatile int size = 3;
static double total;
__attribute__((enzyme_inactive)) static double remembered;

__attribute__((enzyme_inactive)) static double frozen(double x) { return x; }
static double load_scaled(long offset, double x) { return (offset / 8 + 1) * x * frozen(x); }
static void store_nowhere(double value, long offset, double x) {}

static double through_a_callback(double x) {
  const double *view = __enzyme_todense(load_scaled, store_nowhere, x);
  remembered = x;
  return view[1] + remembered;
}

static double load_remembered(long offset, double x) { return remembered = x, x * remembered; }

static double within_a_callback(double x) { return *(double *)__enzyme_todense(load_remembered, store_nowhere, x); }

__attribute__((enzyme_sparse_accumulate)) static void add(double value) { total += value; }
static double unit(long offset, long column) { return offset / 8 == column; }
static double zero(long offset) { return 0; }
static void accumulate(double value, long offset) { add(value); }
static void doubled(long n, const double *x, double *r) {
  for (long i = 0; i < n; i++) r[i] = 2 * x[i];
}

static double beside_columns(double x, long n, const double *point) {
  for (long column = 0; column < n; column++)
    __enzyme_fwddiff(doubled, enzyme_const, n, point, __enzyme_todense(unit, accumulate, column), enzyme_dupnoneed,
                     (double *)0, __enzyme_todense(zero, accumulate));
  remembered = x;
  return x * remembered;
}

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff(through_a_callback, 3.0), 6, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff(beside_columns, 3.0, (long)size, enzyme_const, (double[]){1, 2, 3}), 3, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff(within_a_callback, 3.0), 3, 1e-14);
  CHECK(total == 6);
  return 0;
}
