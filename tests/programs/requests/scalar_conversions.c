// Scalars of each width through `...` and through exact prototypes, and the result types that go with them.
#include "check.h"

extern int enzyme_const;
typedef struct { float first; double second; } Mixed;
float __enzyme_autodiff_float(void *, ...), __enzyme_fwddiff_float(void *, ...);
float __enzyme_autodiff_exact(float (*)(float, float), float, int, float);
long double __enzyme_autodiff_long(void *, ...), __enzyme_fwddiff_long(void *, ...);
_Float16 __enzyme_autodiff_half(void *, _Float16), __enzyme_fwddiff_half(void *, _Float16, _Float16);
double __enzyme_autodiff(void *, ...);
Mixed __enzyme_autodiff_mixed(void *, ...);

static float product(float a, float b) { return a * a * b; }
static long double long_cube(long double x) { return x * x * x; }
static _Float16 half_cube(_Float16 x) { return x * x * x; }
static double widths(float a, double b) { return a * a * b; }
static double counted(double x, long steps, _Bool negate, signed char shift, size_t size) {
  return (negate ? -x : x) * x * steps * shift * size;
}
static double constant(double x) { return x > 0 ? 1 : 2; }

int main(void) {
  CHECK(__enzyme_autodiff_float((void *)product, 2.0f, enzyme_const, 3.0f) == 12);
  CHECK(__enzyme_fwddiff_float((void *)product, 2.0f, 1.0f, 3.0f, 0.5f) == 14);
  CHECK(__enzyme_autodiff_exact(product, 2, enzyme_const, 3) == 12);
  const long double fine = 1 + 0x1p-60L;
  CHECK(__enzyme_autodiff_long((void *)long_cube, fine) == 3 * fine * fine);
  CHECK(__enzyme_fwddiff_long((void *)long_cube, 2.0L, fine) == 12 * fine);
  CHECK(__enzyme_autodiff_half((void *)half_cube, 2) == 12);
  CHECK(__enzyme_fwddiff_half((void *)half_cube, 2, 0.5) == 6);
  const Mixed mixed = __enzyme_autodiff_mixed((void *)widths, 2.0f, 3.0);
  CHECK(mixed.first == 12 && mixed.second == 4);
  CHECK(__enzyme_autodiff((void *)counted, 2.0, -3, 1, -5, 7) == -420);
  CHECK(__enzyme_autodiff((void *)constant, 2.0) == 0);
  return 0;
}
