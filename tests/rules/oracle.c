// The value of each row, in long double and with no help from the engine. `x` is near `sample`.
#define _GNU_SOURCE
#include <math.h>

// By the recurrence, and far out by the first terms of the asymptotic series.
static long double polygamma(int order, long double x) {
  enum { SHIFT = 1000 };
  const long double z = x + SHIFT;
  long double sum = (order == 0 ? -logl(z) : powl(z, -order) / order) + powl(z, -order - 1) / 2 +
                    (order + 1) * powl(z, -order - 2) / 12;
  for (int k = SHIFT - 1; k >= 0; k--)
    sum += powl(x + k, -order - 1);
  return (order % 2 ? 1 : -1) * tgammal(order + 1) * sum;
}

// What the runtime routines stand for.
#define __enzyme_cc_polygammal polygamma
#define __enzyme_cc_guarded_productl(x, y) (x * y)
#define __enzyme_cc_strong_productl(x, y) (x * y)
#define __enzyme_cc_roundedl(sum, term, slope) sum
#define __enzyme_cc_attachl(value, formula) (sample[0] + (formula - sample[1]))
#define __enzyme_cc_detachl(value) sample[0]

#define ROW(name, expression, ...)                                                                                     \
  long double oracle_##name(const long double *x, const int *n, const long double *sample) { return expression; }
#include "rows.h"
