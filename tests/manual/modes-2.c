#include "check.h"
#include <enzyme/enzyme.h>

static double f(const double *x, double a) { return a * x[0] * x[0]; }

int main(void) {
  double x[] = {3}, dx[] = {0}, a = 2, seed = 10;
#include "1"
  CHECK(half.value == 18 && da == 90 && dx[0] == 120);
}
