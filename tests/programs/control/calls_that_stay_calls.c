// Recursive callees are never inlined, so these pin what crosses a call: overwritten inputs, results in
// structs, pointers stored for the caller, and one callee used with active and constant arguments.
#include "../gradient_check.h"

static double dot(const double *a, const double *b, int n) {
  return n == 1 ? *a * *b : dot(a, b, n / 2) + dot(a + n / 2, b + n / 2, n - n / 2);
}
static void scale(double *a, const double *factor, int n) {
  if (n == 1) *a *= *factor;
  else scale(a, factor, n / 2), scale(a + n / 2, factor, n - n / 2);
}

static double overwritten_after_the_call(double *x, int n) {
  double total = 0;
  for (int i = 0; i < 3; i++) {
    total += dot(x, x, n);
    x[i] = sin(total);
    scale(x, x + 5, n);
  }
  return total;
}
CHECK_GRADIENT(overwritten_after_the_call)

static double active_and_constant(double *x, int n) {
  static const double table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  double weights[8] = {2, 1, 2, 1, 3, 1, 4, 1};
  const double first = dot(x, table, n) * dot(weights, x, n) / dot(table, weights, n);
  scale(weights, table + 1, n);
  scale(x, weights, n);
  dot(x, x, n);
  return first + dot(n > 3 ? table : x, n > 3 ? x : weights, n);
}
CHECK_GRADIENT(active_and_constant)

typedef struct { double *at; double value; } Found;
static Found smallest(double *x, int n) {
  if (n == 1) return (Found){x, *x * *x};
  const Found a = smallest(x, n / 2), b = smallest(x + n / 2, n - n / 2);
  return a.value < b.value ? a : b;
}
static double pointer_and_value_returned(double *x, int n) {
  const Found found = smallest(x, n);
  *found.at += found.value;
  return found.value * smallest(x, n).value;
}
CHECK_GRADIENT(pointer_and_value_returned)

typedef struct { double m[2][2]; int factors; } Matrix;
static Matrix power(Matrix base, int exponent) {
  if (exponent == 1) return base;
  const Matrix rest = power(base, exponent - 1);
  for (int i = 0; i < 2; i++) {
    const double a = base.m[i][0], b = base.m[i][1];
    for (int j = 0; j < 2; j++) base.m[i][j] = a * rest.m[0][j] + b * rest.m[1][j];
  }
  base.factors += rest.factors;
  return base;
}
static double large_struct_by_value(double *x, int n) {
  Matrix a = {{{x[0], x[1]}, {x[2], x[3]}}, 1};
  const Matrix b = power(a, n / 2);
  a = power(a, 2);
  return b.m[0][1] * a.m[1][1] / b.factors;
}
CHECK_GRADIENT(large_struct_by_value)

static void consume(double **cursor, int depth, double *out) {
  if (depth == 0) { *out = *(*cursor)++; return; }
  double left, right;
  consume(cursor, depth - 1, &left), consume(cursor, depth - 1, &right);
  *out = left * sin(right);
}
static double cursor_moved_by_callee(double *x, int n) {
  double *cursor = x, result;
  consume(&cursor, n / 4, &result);
  return result * *cursor;
}
CHECK_GRADIENT(cursor_moved_by_callee)

int main(void) { return 0; }
