#include "check.h"
#include <enzyme/enzyme.h>

static double f(double x, double y) { return x * y; }
static double g(const double *p) { return p[0] * p[1]; }

int main(void) {
  double x = 2, y = 3, p[] = {5, 7}, rows[3][2] = {{0}};
#include "1"
  CHECK(slopes.lane[0] == 3 && slopes.lane[1] == 2 && rows[0][0] == 7 && rows[2][1] == 5);
}
