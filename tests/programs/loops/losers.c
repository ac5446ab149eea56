// Only the winner of a running minimum or maximum has a derivative; the near misses need them all.
#include "gradient_check.h"

#define RACE(f, start, update)                    \
  static double f(double *x, int n) {             \
    double best = start, other = 0, drift = x[1]; \
    for (int i = 0; i < n; i++) {                 \
      double value = 0;                           \
      for (int j = 0; j <= i; j++)                \
        value += sin(x[i] * x[j]);                \
      update;                                     \
    }                                             \
    return best * x[0] + other + drift;           \
  }                                               \
  CHECK_GRADIENT(f)

RACE(least, INFINITY, best = value < best ? value : best)
RACE(greatest, x[2], best = fmax(best, value))
RACE(never_beaten, 50 * x[0], best = fmax(value, best))
RACE(with_a_companion, 0, if (value > best) (best = value, other = x[i] * value))
RACE(last_positive, x[3], if (x[i] > 0) best = value)

RACE(also_summed, 0, best = fmax(best, value); other += value)
RACE(best_is_used, 0, best = fmax(best, value); other += best)
RACE(candidate_uses_best, 0.1, best = fmax(best, value + 0.5 * best))
RACE(both_ends, 0, best = fmax(best, value); other = fmin(other, value))
RACE(drifting, 0, best = fmax(best, value + drift); drift *= 0.5)
RACE(last_value_escapes, 0, best = fmax(best, value); other = value)
RACE(overwrites, 0, best = fmax(best, value); x[i] = 0.3 * i)

int main(void) {}
