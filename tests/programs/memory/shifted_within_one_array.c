// A copy of unknown length from one offset of an array to another. What is known about the array's
// bytes moves a little further with each round of the analysis, which must still end.
#include "../gradient_check.h"

static double shifted(double *x, int n) {
  double spare[8] = {0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2};
  double *to = n % 3 ? spare : x;
  memmove(to + 3, spare + (n + 1) % 4, n / 2 * sizeof *x);
  memmove(spare, x + 1, n / 2 * sizeof *x);
  memmove(spare + 1, spare + n % 3, n / 2 * sizeof *x);
  return spare[1] * spare[3] * x[4] + spare[n % 5];
}
CHECK_GRADIENT(shifted)

int main(void) { return 0; }
