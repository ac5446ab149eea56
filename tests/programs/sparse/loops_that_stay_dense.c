// Each of these loops would give other results if it were inverted.
// flags: --enzyme-auto-sparsity
// expect-warning: this view may load more than zero for any column
// expect-warning: this callback has an effect of its own
// expect-warning: this callback is not linear in the value
// expect-warning: this call may have an effect for each column
// expect-warning: the loop can also be left here
// expect-warning: this writes to memory for each column
// expect-warning: this derivative is not linear in the view of the column
// expect-warning: this access depends on the column
// expect-warning: one column hands a value to the next
// expect-warning: the column cannot be found from this
#include "../check.h"
#include <enzyme/enzyme.h>

static volatile int size = 4;
static double x[4] = {1, 2, 3, 4}, total;

__attribute__((enzyme_sparse_accumulate)) static void add(double value) { total += value; }
static double unit(long offset, long column) { return offset / 8 == column; }
static double unit_and_ones(long offset, long column) { return 1 + (offset / 8 == column); }
static double unit_by_parity(long offset, long column) { return offset / 8 == column % 2; }
static double zero(long offset) { return 0; }
static void accumulate(double value, long offset) { add(value); }
static void add_directly(double value, long offset) { total += value; }
static void add_square(double value, long offset) { add(value * value); }

// Its Jacobian is diagonal, with `2 * scale * x`.
static void squares(long n, const double *x, double scale, double *r) {
  for (long i = 0; i < n; i++) r[i] = scale * x[i] * x[i];
}

#define VIEWS(load, store) \
  enzyme_const, n, x, __enzyme_todense(load, store, column), SCALE, OUTPUT, __enzyme_todense(zero, store)
#define COLUMN(load, store) __enzyme_fwddiff(squares, VIEWS(load, store))
#define SCALE enzyme_const, 1.0
#define OUTPUT enzyme_dupnoneed, (double *)0
#define EXPECT(sum) CHECK_CLOSE(total, sum, 1e-14), total = 0

int main(void) {
  const long n = size;
  for (long column = 0; column < n; column++) COLUMN(unit_and_ones, accumulate);
  EXPECT(100);
  for (long column = 0; column < n; column++) COLUMN(unit_by_parity, accumulate);
  EXPECT(12);
  for (long column = 0; column < n; column++) COLUMN(unit, add_directly);
  EXPECT(20);
  for (long column = 0; column < n; column++) COLUMN(unit, add_square);
  EXPECT(120);
  for (long column = 0; column < n; column++) COLUMN(unit, accumulate), add(1);
  EXPECT(24);
  for (long column = 0; column < n; column++) {
    COLUMN(unit, accumulate);
    if (x[0] > 0) break;
  }
  EXPECT(2);
#undef SCALE
#define SCALE enzyme_const, (double)column
  for (long column = 0; column < n; column++) COLUMN(unit, accumulate);
  EXPECT(40);
#undef SCALE
#define SCALE enzyme_const, scale
  double scale = 1;
  for (long column = 0; column < n; column++, scale *= 2) COLUMN(unit, accumulate);
  EXPECT(98);
#undef SCALE
#define SCALE enzyme_dup, 1.0, 1.0
  for (long column = 0; column < n; column++) COLUMN(unit, accumulate);
  EXPECT(140);
#undef SCALE
#undef OUTPUT
#define SCALE enzyme_const, 1.0
#define OUTPUT enzyme_dup, r
  double r[4];
  for (long column = 0; column < n; column++) COLUMN(unit, accumulate);
  EXPECT(20), CHECK(r[3] == 16);
  return 0;
}
