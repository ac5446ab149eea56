// The function or a marker reaches the request through wrappers, and callbacks are constant arguments.
#include <math.h>
#include "check.h"

extern int enzyme_const, enzyme_out;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
typedef double Curve(double);

static double cube(double x) { return x * x * x; }
static double bell(double x) { return exp(-x * x); }
static double product(double a, double b) { return a * b; }

static double slope(Curve *f, double x) { return __enzyme_autodiff((void *)f, x); }
static double newton_step(Curve *f, double x) { return x - f(x) / slope(f, x); }
static double partial(int first, int second) { return __enzyme_autodiff((void *)product, first, 2.0, second, 3.0); }

static double bisected_area(Curve *f, double from, double to, int depth) {
  const double middle = (from + to) / 2;
  return depth ? bisected_area(f, from, middle, depth - 1) + bisected_area(f, middle, to, depth - 1)
               : (to - from) * (f(from) + 4 * f(middle) + f(to)) / 6;
}
static double area_under_cube(double to) { return bisected_area(cube, 0, to, 3); }

int main(void) {
  CHECK_CLOSE(slope(cube, 2), 12, 0);
  CHECK_CLOSE(slope(bell, 1), -2 / M_E, 1e-15);
  CHECK_CLOSE(slope(sin, 1), cos(1), 1e-15);
  CHECK_CLOSE(newton_step(cube, 3), 2, 1e-15);
  CHECK_CLOSE(partial(enzyme_out, enzyme_const), 3, 0);
  CHECK_CLOSE(partial(enzyme_const, enzyme_out), 2, 0);
  Curve *chosen = cube;
  CHECK_CLOSE(__enzyme_fwddiff((void *)chosen, 2.0, 1.0), 12, 0);
  CHECK_CLOSE(slope(area_under_cube, 2), 8, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)bisected_area, enzyme_const, bell, enzyme_const, 0.0, 1.0, 6), 1 / M_E, 1e-8);
  CHECK_CLOSE(__enzyme_fwddiff((void *)bisected_area, enzyme_const, cube, 1.0, 1.0, 2.0, 1.0, 2), 7, 1e-14);
  return 0;
}
