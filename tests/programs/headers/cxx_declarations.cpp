// In C++ the entry points are templates, which yield to a program's own declarations.
// flags: -std=c++11 -Wall -Wextra -Wpedantic -Werror
#include "check.h"
#include <enzyme/enzyme.h>

struct Pair {
  double x, y;
};
Pair __enzyme_fwddiff(void *, ...);

static double product(double x, double y) { return x * y; }

int main() {
  CHECK_CLOSE(__enzyme_autodiff((void *)product, 2.0, enzyme_const, 3.0), 3, 0);
  Pair slope = __enzyme_autodiff<Pair>(product, 2.0, 3.0);
  CHECK(slope.x == 3 && slope.y == 2);
  Pair both = __enzyme_fwddiff((void *)product, enzyme_primal_return, 2.0, 1.0, 3.0, 0.0);
  CHECK(both.x == 6 && both.y == 3);
  CHECK(ENZYME_RETURNING(Pair, __enzyme_autodiff, (void *)product, 2.0, 3.0).y == 2);
}
