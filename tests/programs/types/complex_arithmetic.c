// Complex products and quotients, which clang turns into calls of the runtime library, in each width.
#include <complex.h>
#include "../gradient_check.h"

#define CONTINUED_FRACTION(name, Real)                                                   \
  static Real complex name##_tail(const Real complex *z, int n) {                        \
    return n == 1 ? *z : *z + z[1] * conj(*z) / (2 + name##_tail(z + 1, n - 1));         \
  }                                                                                      \
  static double name(double *x, int n) {                                                 \
    Real complex z[4];                                                                   \
    for (int i = 0; i < n / 2; i++) z[i] = __builtin_complex((Real)x[2 * i], (Real)x[2 * i + 1]); \
    for (int i = 1; i < n / 2; i++) z[i] *= z[i - 1], z[0] /= z[i];                      \
    const Real complex w = name##_tail(z, n / 2);                                        \
    return __real__ w + 0.5 * __imag__ w;                                                \
  }

CONTINUED_FRACTION(in_float, float)
CHECK_FLOAT_GRADIENT(in_float)
CONTINUED_FRACTION(in_double, double)
CHECK_GRADIENT(in_double)
CONTINUED_FRACTION(in_long_double, long double)
CHECK_GRADIENT(in_long_double)

static double polar_parts(double *x, int n) {
  double complex *z = (double complex *)x;
  double total = 0;
  for (int i = 1; i < n / 2; i++) z[i] = x[0] / z[i] + I * z[i - 1], total += cabs(z[i]) * carg(z[i]);
  return total + cabsl(z[0]) * cargl(z[1]);
}
CHECK_GRADIENT(polar_parts)

static double polar_parts_in_float(double *x, int n) {
  const float complex z = x[0] + I * x[n - 1];
  return cabsf(z * z) * cargf(z);
}
CHECK_FLOAT_GRADIENT(polar_parts_in_float)

int main(void) { return 0; }
