// Differentiates each row at the width REAL. Prints a line for each disagreement with the oracle,
// and one for each row that it has checked.
#define _GNU_SOURCE
#include "support.h"
#include <math.h>
#include <stdio.h>

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
extern int enzyme_const;

enum { MOST_ARGUMENTS = 4 };

typedef long double Oracle(const long double *x, const int *n, const long double *sample);
typedef void Derivative(const REAL *x, REAL *dx, const int *n, REAL *y, REAL *dy);

typedef struct {
  const char *name, *kinds;
  Oracle *oracle;
  Derivative *forward, *reverse;
} Row;

// A sample as the derivatives take it, and the same numbers for the oracle.
typedef struct {
  REAL x[MOST_ARGUMENTS];
  int n[MOST_ARGUMENTS];
  long double wide[MOST_ARGUMENTS];
} Point;

static long double value_beside(const Row *row, const Point *at, int argument, long double offset) {
  Point moved = *at;
  moved.wide[argument] += offset;
  return row->oracle(moved.wide, at->n, at->wide);
}

// The central difference of fourth order.
static long double slope(const Row *row, const Point *at, int argument) {
  const long double step = 0x1p-14L;
  const long double near = value_beside(row, at, argument, step) - value_beside(row, at, argument, -step);
  const long double far = value_beside(row, at, argument, 2 * step) - value_beside(row, at, argument, -2 * step);
  return (8 * near - far) / (12 * step);
}

static void compare(const Row *row, const Point *at, const char *what, int argument, long double got,
                    long double want) {
  if (isfinite(want) && fabsl(got - want) <= TOLERANCE * fmaxl(1, fabsl(want)))
    return;
  printf("%s at", row->name);
  for (int i = 0; row->kinds[i]; i++)
    printf(" %Lg", at->wide[i]);
  printf(", by argument %d: the %s is %.18Lg, not %.18Lg\n", argument, what, got, want);
}

static void check_argument(const Row *row, const Point *at, int argument) {
  const long double value = value_beside(row, at, argument, 0), partial = slope(row, at, argument);
  const REAL seed = 1.5, earlier = 0.25;

  REAL tangents[MOST_ARGUMENTS] = {0}, y = NAN, dy = NAN;
  tangents[argument] = seed;
  row->forward(at->x, tangents, at->n, &y, &dy);
  compare(row, at, "value in forward mode", argument, y, value);
  compare(row, at, "tangent", argument, dy, seed * partial);

  REAL adjoints[MOST_ARGUMENTS] = {0};
  adjoints[argument] = earlier, y = NAN, dy = seed;
  row->reverse(at->x, adjoints, at->n, &y, &dy);
  compare(row, at, "value in reverse mode", argument, y, value);
  compare(row, at, "adjoint", argument, adjoints[argument], earlier + seed * partial);
}

static void check_row(const Row *row, const double samples[][MOST_ARGUMENTS], int count) {
  for (int sample = 0; sample < count; sample++) {
    Point at;
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
      at.x[i] = samples[sample][i];
      at.n[i] = samples[sample][i];
      at.wide[i] = at.x[i];
    }
    for (int i = 0; row->kinds[i]; i++)
      if (row->kinds[i] == 'x')
        check_argument(row, &at, i);
  }
  printf("checked %s\n", row->name);
}

#define ROW(name, expression, ...)                                                                                     \
  Oracle oracle_##name;                                                                                                \
  static void primal_##name(const REAL *x, const int *n, REAL *y) { *y = expression; }                                 \
  static void forward_##name(const REAL *x, REAL *dx, const int *n, REAL *y, REAL *dy) {                               \
    __enzyme_fwddiff((void *)primal_##name, x, dx, enzyme_const, n, y, dy);                                            \
  }                                                                                                                    \
  static void reverse_##name(const REAL *x, REAL *dx, const int *n, REAL *y, REAL *dy) {                               \
    __enzyme_autodiff((void *)primal_##name, x, dx, enzyme_const, n, y, dy);                                           \
  }
#include "rows.h"
#undef ROW

int main(void) {
#define ROW(name, expression, kinds, ...)                                                                              \
  {                                                                                                                    \
    static const Row row = {#name, kinds, oracle_##name, forward_##name, reverse_##name};                              \
    static const double samples[][MOST_ARGUMENTS] = {__VA_ARGS__};                                                     \
    check_row(&row, samples, sizeof samples / sizeof *samples);                                                        \
  }
#include "rows.h"
}
