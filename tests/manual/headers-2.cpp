#include "check.h"
#include <enzyme/enzyme>

static double f(double x, const double *p, int n) { return x * p[n]; }

int main() {
  double x = 2, p[] = {3, 5}, dp[2] = {};
  int n = 1;
#include "1"
  CHECK(value == 10 && dx == 5 && dp[1] == 2);
}
