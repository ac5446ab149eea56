// A test of equality that only saves work has the slope of its general arm. Any other keeps that of the path taken.
#include "check.h"
#include "special_points.h"
#include <fenv.h>

#define NOINLINE __attribute__((noinline))
static volatile int three = 3;

EXPRESSION(by_select, x[0] == 0 ? x[2] : x[0] * x[1] + x[2], 3, 0, 2, 1, 0, 0, 0, 1, 0, 0)
EXPRESSION(either_zero, x[0] == 0 || x[1] == 0 ? 0 : x[0] * x[1], 2, 0, 2, 3, 0, 0, 0)
EXPRESSION(square, x[1] == 2 ? x[0] * x[0] : pow(x[0], x[1]), 2, 1.7, 2, 1, 2)
EXPRESSION(at_the_knot, x[2] == 1 ? x[1] : x[0] + x[2] * (x[1] - x[0]), 3, 0.1, 0.7, 1, 1, 1, 1)
EXPRESSION(no_decay, x[0] == 0 ? x[1] : x[1] * exp(-x[0] * x[2]), 3, 0, 2, 3)

static NOINLINE void subtract(int n, double factor, const double *column, double *y) {
  for (int i = 0; i < n; i++)
    y[i] -= factor * column[i];
}

static double skipped_update(const double *x) {
  double y[3] = {x[0], x[1], x[2]};
  for (int k = 0, n = three; k < n; k++)
    if (y[k] != 0) {
      y[k] /= x[3];
      subtract(n - 1 - k, y[k], x + 4, y + k + 1);
    }
  return y[0] + 2 * y[1] + 3 * y[2];
}
CHECK_AT(skipped_update, 6, 0, 1, 0, 2, 0.5, 0.25, 0, 0, 0, 2, 0, 1)

static NOINLINE void combine(int n, double a, const double *x, double b, double *y) {
  if (b == 0)
    for (int i = 0; i < n; i++)
      y[i] = 0;
  else if (b != 1)
    for (int i = 0; i < n; i++)
      y[i] *= b;
  if (a == 1)
    for (int i = 0; i < n; i++)
      y[i] += x[i];
  else
    for (int i = 0; i < n; i++)
      y[i] += a * x[i];
}

static double stores_in_both_arms(const double *x) {
  double y[3] = {x[2], x[3], 4};
  combine(three, x[0], x + 2, x[1], y);
  return y[0] * y[1] + y[2];
}
CHECK_AT(stores_in_both_arms, 5, 1, 1, 2, 3, 0, 1, 0, 0, 3, 1, 0, 0, 1, 1, 1)

static double root_of(double c) {
  static double last = -1, root;
  if (c != last) {
    for (root = c + 1; fabs(root * root - c) > 1e-14;)
      root = (root + c / root) / 2;
    last = c;
  }
  return root;
}

static double remembered(double c) { return c * root_of(c); }

static double entropy(double p) { return p == 0 ? 0 : -p * log(p); }
static double guarded_root(double x) { return x == 0 ? 0 : pow(x, 0.25); }
static double switched(double on, double x) { return on == 0 ? 0 : x * (1 + on); }

static NOINLINE double optional(double weight, const double *table) { return weight != 0 ? weight * table[1] : 0; }
static double without_a_table(double weight) { return weight + optional(weight, three ? NULL : &weight); }

static int complaints;
static double noisy(double x) {
  if (x == 0)
    return 0;
  complaints++;
  return 2 * x;
}

static double doubled_until_large(double x) {
  if (x == 0)
    return 0;
  double scale = 1;
  while (x * scale < 1)
    scale *= 2;
  return x * x * scale;
}

int main(void) {
  CHECK_CLOSE(remembered(4), 8, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)remembered, 4.0), 3, 1e-12);
  CHECK_CLOSE(__enzyme_fwddiff((void *)remembered, 4.0, 1.0), 3, 1e-12);

  feclearexcept(FE_ALL_EXCEPT);
  CHECK_CLOSE(__enzyme_autodiff((void *)guarded_root, 0.0), 0, 0);
  CHECK_CLOSE(__enzyme_autodiff((void *)without_a_table, 0.0), 1, 0);
  CHECK_CLOSE(__enzyme_autodiff((void *)doubled_until_large, 0.0), 0, 0);
  CHECK(!fetestexcept(FE_INVALID | FE_DIVBYZERO));
  CHECK_CLOSE(__enzyme_autodiff((void *)entropy, 0.0), 0, 0);
  // Both arms give zero here, but only by chance.
  CHECK_CLOSE(__enzyme_fwddiff((void *)switched, 0.0, 0.0, 0.0, 1.0), 0, 0);
  __enzyme_autodiff((void *)noisy, 0.0);
  CHECK(complaints == 0);
  return wrong_derivatives;
}
