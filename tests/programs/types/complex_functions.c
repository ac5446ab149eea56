// Every function of complex.h, in each quadrant.
#define _GNU_SOURCE
#include <complex.h>
#include "gradient_check.h"

#define AROUND(f, call)                                       \
  static double around_##f(double *x, int n) {                \
    double total = 0;                                         \
    for (int i = 0; i < n; i++) {                             \
      const double complex z = x[i] + I * x[(i + 3) % n];     \
      const double complex w = call;                          \
      total += (i + 1) * creal(w) + (0.5 - i) * cimag(w);     \
    }                                                         \
    return total;                                             \
  }
#define CHECK_BOTH(f)           \
  AROUND(f, f(z) + f##l(z * z)) \
  CHECK_GRADIENT(around_##f)

CHECK_BOTH(cexp)
CHECK_BOTH(clog)
CHECK_BOTH(clog10)
CHECK_BOTH(csqrt)
CHECK_BOTH(csin)
CHECK_BOTH(ccos)
CHECK_BOTH(ctan)
CHECK_BOTH(csinh)
CHECK_BOTH(ccosh)
CHECK_BOTH(ctanh)
CHECK_BOTH(casin)
CHECK_BOTH(cacos)
CHECK_BOTH(catan)
CHECK_BOTH(casinh)
CHECK_BOTH(cacosh)
CHECK_BOTH(catanh)
CHECK_BOTH(cproj)
AROUND(cpow, cpow(z, x[0] + I * x[1]))
CHECK_GRADIENT(around_cpow)
AROUND(floats, cexpf(z) / csqrtf(z))
CHECK_FLOAT_GRADIENT(around_floats)

int main(void) { return 0; }
