// <enzyme/enzyme.h> declares what a C program needs, with any result type.
// flags: -Wall -Wextra -Wpedantic -Werror
#include "check.h"
#include <enzyme/enzyme.h>

struct triple {
  double x, y, z;
};

static double cube(double x) { return x * x * x; }
static float half_square(float x) { return x * x / 2; }
static double volume(double x, double y, double z) { return x * y * z; }
static void scale(double *x, double factor) { *x *= factor; }

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)cube, 2.0), 12, 0);
  CHECK_CLOSE(__enzyme_fwddiff((void *)cube, enzyme_dup, 2.0, 0.5), 6, 0);
  CHECK_CLOSE(__enzyme_autodiff_float((void *)half_square, 3.0f), 3, 0);

  struct enzyme_pair both = __enzyme_autodiff_pair((void *)cube, enzyme_primal_return, 2.0);
  CHECK(both.first == 8 && both.second == 12);

  struct triple slope = ENZYME_RETURNING(struct triple, __enzyme_autodiff, (void *)volume, 2.0, 3.0, 5.0);
  CHECK(slope.x == 15 && slope.y == 10 && slope.z == 6);
  CHECK_CLOSE(ENZYME_RETURNING(float, __enzyme_fwddiff, (void *)half_square, 3.0f, 2.0f), 6, 0);

  double x = 2, dx = 1;
  __enzyme_autodiff_void((void *)scale, enzyme_dup, &x, &dx, enzyme_const, 7.0);
  CHECK(x == 14 && dx == 7);
}
