// Unfused, these sums would tape 480 MB. Their values are dropped, returned, and fed to a logarithm.
// levels: -O2
// shadows: auto
#include <math.h>
#include <sys/resource.h>
#include "check.h"

extern int enzyme_primal_return;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

static double sum(const double *x, int size, int points) {
  double *powers = malloc(size * sizeof *powers), total = 0;
  for (int point = 0; point < points; point++) {
    double power = 1;
    for (int i = 0; i < size; i++)
      powers[i] = power *= x[i] + 1e-9 * point;
    for (int i = 0; i < size; i++)
      total += powers[i] * powers[size - 1 - i];
  }
  free(powers);
  return total / points;
}

static double logarithm(const double *x, int size, int points) { return log(sum(x, size, points)); }

int main(void) {
  const struct rlimit limit = {200 << 20, 200 << 20};
  setrlimit(RLIMIT_AS, &limit);
  enum { SIZE = 300, POINTS = 100000 };
  double x[SIZE], direction[SIZE] = {[7] = 1}, dx[3][SIZE] = {{0}};
  for (int i = 0; i < SIZE; i++)
    x[i] = 1 + 0.01 * sin(i);
  const double slope = __enzyme_fwddiff(sum, x, direction, SIZE, POINTS);
  __enzyme_autodiff(sum, x, dx[0], SIZE, POINTS);
  const double value = __enzyme_autodiff(sum, enzyme_primal_return, x, dx[1], SIZE, POINTS);
  __enzyme_autodiff(logarithm, x, dx[2], SIZE, POINTS);
  CHECK(value == sum(x, SIZE, POINTS));
  CHECK_CLOSE(dx[0][7], slope, 1e-10);
  CHECK_CLOSE(dx[1][7], slope, 1e-10);
  CHECK_CLOSE(dx[2][7] * value, slope, 1e-10);
}
