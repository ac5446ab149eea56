// All threads read one float in halves, through the members of a struct or an array of integers.
// flags: -fopenmp -fno-strict-aliasing
#include "gradient_check.h"

struct Halves {
  unsigned low, high;
};

static NOINLINE void copy_members(struct Halves *to, const struct Halves *from) { to->low = from->low, to->high = from->high; }
static NOINLINE void copy_words(unsigned *to, const unsigned *from) { to[0] = from[0], to[1] = from[1]; }

static double spread(double *x, int n) {
  double from[8], members[8], words[8], total = 0;
  for (int i = 0; i < n; i++) from[i] = x[i] * x[0];
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    copy_members((void *)&members[i], (void *)&from[1]);
    copy_words((void *)&words[i], (void *)&from[2]);
  }
  for (int i = 0; i < n; i++) total += members[i] * words[i] * x[i];
  return total;
}
CHECK_GRADIENT(spread)

int main(void) { return 0; }
