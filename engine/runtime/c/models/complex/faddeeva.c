/* Models of the error functions of the Faddeeva package, where a program links them without their bitcode.
 *
 * Each obeys `f' = a z f + b exp(c z^2)`, which gives its Taylor series from its value. That series stands for the
 * function, so derivatives are exact up to the order `TERMS - 1`. */

#include "base/marks.h"
#include "base/names.h"
#include "base/real.h"
#include "models/complex/functions.h"

#include <complex.h>
#include <math.h>

_Static_assert(sizeof(Real) == sizeof(double), "the package has only doubles");

enum { TERMS = 9 };

static INLINE double complex around(double complex z, double complex value, double a, double complex b, double c) {
  const double complex centre = __builtin_complex(PUBLIC(detach)(__real__ z), PUBLIC(detach)(__imag__ z));
  double complex f[TERMS + 1] = {0, value}, g[TERMS + 1] = {0, b}, sum = 0;
  if (c != 0)
    g[1] = product(b, as_cexp(c * product(centre, centre)));
#pragma unroll
  for (int k = 1; k < TERMS; k++) {
    f[k + 1] = (a * (product(centre, f[k]) + f[k - 1]) + g[k]) / k;
    g[k + 1] = 2 * c * (product(centre, g[k]) + g[k - 1]) / k;
  }
#pragma unroll
  for (int k = TERMS; k > 0; k--)
    sum = product(sum, z - centre) + f[k];
  return attach_both(value, sum);
}

#define OF_COMPLEX(symbol, a, b, c)                                                                                    \
  double complex symbol(double complex z, double error);                                                               \
  ROLE(Exact)                                                                                                          \
  NOINLINE PURE double complex PUBLIC(exact_##symbol)(double complex z, double error) { return symbol(z, error); }     \
  double complex MODEL(symbol)(double complex z, double error) {                                                       \
    return around(z, PUBLIC(exact_##symbol)(z, error), a, b, c);                                                       \
  }

#define OF_REAL(symbol, a, b, c)                                                                                       \
  double symbol(double x);                                                                                             \
  ROLE(Exact)                                                                                                          \
  NOINLINE PURE double PUBLIC(exact_##symbol)(double x) { return symbol(x); }                                          \
  double MODEL(symbol)(double x) { return __real__ around(x, PUBLIC(exact_##symbol)(x), a, b, c); }

/* Under its names in C and in C++. `length` is that of `name`. */
#define FADDEEVA(length, name, a, b, c)                                                                                \
  OF_COMPLEX(Faddeeva_##name, a, b, c)                                                                                 \
  OF_COMPLEX(_ZN8Faddeeva##length##name##ESt7complexIdEd, a, b, c)                                                     \
  OF_REAL(Faddeeva_##name##_re, a, b, c)                                                                               \
  OF_REAL(_ZN8Faddeeva##length##name##Ed, a, b, c)

FADDEEVA(3, erf, 0, M_2_SQRTPI, -1)
FADDEEVA(4, erfc, 0, -M_2_SQRTPI, -1)
FADDEEVA(4, erfi, 0, M_2_SQRTPI, 1)
FADDEEVA(5, erfcx, 2, -M_2_SQRTPI, 0)
FADDEEVA(6, Dawson, -2, 1, 0)
OF_COMPLEX(Faddeeva_dawson, -2, 1, 0)
OF_COMPLEX(Faddeeva_w, -2, __builtin_complex(0.0, M_2_SQRTPI), 0)
OF_COMPLEX(_ZN8Faddeeva1wESt7complexIdEd, -2, __builtin_complex(0.0, M_2_SQRTPI), 0)
OF_REAL(Faddeeva_w_im, -2, M_2_SQRTPI, 0)
OF_REAL(_ZN8Faddeeva4w_imEd, -2, M_2_SQRTPI, 0)
