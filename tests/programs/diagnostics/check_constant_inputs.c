// The check can move inputs that lie in read-only memory.
// flags: --enzyme-check
// levels: -O0 -O2
// expect-abort: the derivative of `volume` by element 1 of argument 1 is 8, but finite differences give 12
#include <enzyme/enzyme.h>

double cube(double x) { return x * x * x; }
double cube_tangent(double x, double dx) { return 2 * x * x * dx; }
void *__enzyme_register_derivative_cube[] = {cube, cube_tangent};

double volume(const double *sides) { return sides[0] + cube(sides[1]); }

static const double SIDES[] = {1, 2};

__attribute__((noinline)) double slope(const double *sides) {
  double tangents[] = {1, 1};
  return __enzyme_fwddiff(volume, sides, tangents);
}

int main(void) { slope(SIDES); }
