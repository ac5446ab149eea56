#include "1"
#include "2"
#include "3"
#include "check.h"

double misfit(const double *x, const double *target, int n) {
  return n ? (*x - *target) * (*x - *target) + misfit(x + 1, target + 1, n - 1) : 0;
}

int main(void) {
  double x[] = {3, 5}, dx[2] = {0}, target[] = {1, 2};
  gradient(x, dx, target, 2);
  CHECK(dx[0] == 4 && dx[1] == 6);
}
