/* Jacobians and Hessians through views, each compared with its closed form. Valid C11 and C++11. */
#include "../check.h"
#include <math.h>
#include <string.h>

extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_width;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
double *__enzyme_todense(void *, ...);
double *__enzyme_post_sparse_todense(void *, ...);

enum { N = 9 };
static double point[N] = {0.3, -1.1, 0.8, 1.4, -0.5, 0.7, 1.2, -0.9, 0.4}, got[N][N], want[N][N];
static volatile int size = N;
static int entries;

__attribute__((enzyme_sparse_accumulate)) static void add_entry(long row, long column, double value) {
  CHECK(row >= 0 && row < N && column >= 0 && column < N);
  got[row][column] += value, entries++;
}

static double load_unit(long offset, int column) { return offset / 8 == column; }
static void store_nowhere(double value, long offset, int column) { (void)value, (void)offset, (void)column; }
static double load_zero(long offset, int column) { return (void)offset, (void)column, 0; }
static void add_to_column(double value, long offset, int column) { add_entry(offset / 8, column, value); }
static void add_to_row(double value, long offset, int row) { add_entry(row, offset / 8, value); }
static double *unit(int column) { return __enzyme_todense((void *)load_unit, (void *)store_nowhere, column); }
static double *sink(int column) { return __enzyme_todense((void *)load_zero, (void *)add_to_column, column); }

/* The dense loops pass on every zero too. */
static void compare(int first, int end, int step) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      CHECK_CLOSE(got[i][j], j >= first && j < end && (j - first) % step == 0 ? want[i][j] : 0, 1e-12);
  CHECK(!IS_SPARSE || entries <= 5 * N);
  memset(got, 0, sizeof got), entries = 0;
}

static void residual(int n, const double *x, double *r) {
  for (int i = 0; i < n; i++)
    r[i] = x[i] * x[(i + 2) % n];
}

static void jacobians(int n) {
  memset(want, 0, sizeof want);
  for (int i = 0; i < N; i++)
    want[i][i] = point[(i + 2) % N], want[i][(i + 2) % N] = point[i];
#define COLUMN(c) \
  __enzyme_fwddiff((void *)residual, enzyme_const, n, point, unit(c), enzyme_dupnoneed, (double *)0, sink(c))
  for (int column = 0; column < n; column++) {
    __builtin_assume(column < 1000);
    COLUMN(column);
  }
  compare(0, N, 1);
  for (int column = 2; column <= n - 3; column += 2)
    COLUMN(column);
  compare(2, N - 2, 2);
  for (int node = 0; node != n / 3; node++)
    for (int axis = 0; axis < 3; axis++)
      COLUMN(3 * node + axis);
  compare(0, N, 1);
  for (int column = 0; column + 1 < n; column += 2)
    __enzyme_fwddiff((void *)residual, enzyme_width, 2, enzyme_const, n, enzyme_dup, point, unit(column),
                     unit(column + 1), enzyme_dupnoneed, (double *)0, sink(column), sink(column + 1));
  compare(0, N - 1, 1);
  for (int row = 0; row < n; row++)
    __enzyme_autodiff((void *)residual, enzyme_const, n, enzyme_dup, point,
                      __enzyme_todense((void *)load_zero, (void *)add_to_row, row), enzyme_dupnoneed, (double *)0,
                      unit(row));
  compare(0, N, 1);
}

/* Adds twice to the same place in a row: a stored value must not reach the next load. */
static double energy(int n, const double *x, const int *partner) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i] * x[partner[i]];
  return sum;
}

static void gradient(int n, const double *x, double *g, const int *partner) {
  __enzyme_autodiff((void *)energy, enzyme_const, n, enzyme_dup, x, g, enzyme_const, partner);
}

static double load_reversed(long offset, const double *data) { return data[N - 1 - offset / 8]; }
static void store_reversed(double value, long offset, double *data) { data[N - 1 - offset / 8] = value; }

static void hessian(int n) {
  static const int partner[N] = {4, 1, 0, 8, 4, 2, 7, 7, 3};
  double reversed[N];
  double *x = __enzyme_post_sparse_todense((void *)load_reversed, (void *)store_reversed, reversed);
  memcpy(x, point, n * sizeof *x);
  CHECK(reversed[0] == point[N - 1] && x[1] == point[1]);
  memset(want, 0, sizeof want);
  for (int i = 0; i < N; i++)
    want[i][i] += 2 * point[partner[i]], want[i][partner[i]] += 2 * point[i], want[partner[i]][i] += 2 * point[i];
  for (int column = 0; column < n; column++)
    __enzyme_fwddiff((void *)gradient, enzyme_const, n, enzyme_dup, x, unit(column), enzyme_dupnoneed, (double *)1,
                     sink(column), enzyme_const, partner);
  compare(0, N, 1);
}

int main(void) {
  jacobians(size);
  hessian(size);
  return 0;
}
