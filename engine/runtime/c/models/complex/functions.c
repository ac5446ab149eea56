/* Models of the functions of `complex.h`, and of the compiler's own complex arithmetic, for any `Real`.
 *
 * Each value is the library's own. The formulas only give the derivatives, so they need not be as accurate, but they
 * must take the same side of a branch cut. */

#include "models/complex/functions.h"

#include "base/marks.h"
#include "base/names.h"

#include <math.h>

#define OURS(kind, name) F(PUBLIC(kind##name))

/* The compiler's own routines have a letter for the type. */
#if REAL_BYTES == 4
#define RUNTIME(name) MODEL(__##name##sc3)
#elif REAL_BYTES == 8
#define RUNTIME(name) MODEL(__##name##dc3)
#elif defined(__x86_64__)
#define RUNTIME(name) MODEL(__##name##xc3)
#else
#define RUNTIME(name) MODEL(__##name##tc3)
#endif
#define Z(re, im) __builtin_complex((Real)(re), (Real)(im))

Real OURS(model_, cabs)(Complex z) { return F(hypot)(__real__ z, __imag__ z); }
Real OURS(model_, carg)(Complex z) { return F(atan2)(__imag__ z, __real__ z); }
Real OURS(model_, creal)(Complex z) { return __real__ z; }
Real OURS(model_, cimag)(Complex z) { return __imag__ z; }
Complex OURS(model_, conj)(Complex z) { return ~z; }

INLINE Complex F(attach_both)(Complex value, Complex formula) {
  return Z(OURS(, attach)(__real__ value, __real__ formula), OURS(, attach)(__imag__ value, __imag__ formula));
}

INLINE Complex F(product)(Complex x, Complex y) {
  return Z(__real__ x * __real__ y - __imag__ x * __imag__ y, __real__ x * __imag__ y + __imag__ x * __real__ y);
}

/* Any scale gives the same ratio; this one keeps the squares in range. */
static INLINE Complex F(ratio)(Complex x, Complex y) {
  const Real scale = 1 / OURS(, detach)(F(fmax)(F(fabs)(__real__ y), F(fabs)(__imag__ y)));
  x *= scale, y *= scale;
  return F(product)(x, ~y) * (1 / (__real__ y * __real__ y + __imag__ y * __imag__ y));
}

static INLINE Complex F(times_i)(Complex z) { return Z(-__imag__ z, __real__ z); }

static INLINE Complex F(as_cproj)(Complex z) { return z; }

INLINE Complex F(as_cexp)(Complex z) { return F(exp)(__real__ z) * Z(F(cos)(__imag__ z), F(sin)(__imag__ z)); }

static INLINE Complex F(as_clog)(Complex z) { return Z(F(log)(OURS(model_, cabs)(z)), OURS(model_, carg)(z)); }

static INLINE Complex F(as_clog10)(Complex z) { return F(as_clog)(z) / F(log)(10); }

/* At zero the derivative is zero, as that of `sqrt` is. */
static INLINE Complex F(as_csqrt)(Complex z) {
  const Real a = __real__ z, b = __imag__ z, sign = F(copysign)(1, b);
  if (a == 0 && b == 0)
    return 0;
  const Real larger = F(sqrt)((F(hypot)(a, b) + (a < 0 ? -a : a)) / 2), smaller = b / (2 * larger);
  return a < 0 ? sign * Z(smaller, larger) : Z(larger, smaller);
}

static INLINE Complex F(as_csinh)(Complex z) {
  return Z(F(sinh)(__real__ z) * F(cos)(__imag__ z), F(cosh)(__real__ z) * F(sin)(__imag__ z));
}

static INLINE Complex F(as_ccosh)(Complex z) {
  return Z(F(cosh)(__real__ z) * F(cos)(__imag__ z), F(sinh)(__real__ z) * F(sin)(__imag__ z));
}

/* Unlike the ratio of the two above, this does not overflow. */
static INLINE Complex F(as_ctanh)(Complex z) {
  const Real t = F(tanh)(__real__ z), c = F(cos)(__imag__ z), s = F(sin)(__imag__ z);
  return F(ratio)(Z(t * c, s), Z(c, t * s));
}

static INLINE Complex F(as_csin)(Complex z) { return -F(times_i)(F(as_csinh)(F(times_i)(z))); }
static INLINE Complex F(as_ccos)(Complex z) { return F(as_ccosh)(F(times_i)(z)); }
static INLINE Complex F(as_ctan)(Complex z) { return -F(times_i)(F(as_ctanh)(F(times_i)(z))); }

/* The function is odd, and the sum within its logarithm would cancel in the left half-plane. */
static INLINE Complex F(as_casinh)(Complex z) {
  const Real sign = F(copysign)(1, __real__ z);
  z *= sign;
  return sign * F(as_clog)(z + F(as_csqrt)(1 + F(product)(z, z)));
}

static INLINE Complex F(as_cacosh)(Complex z) {
  return F(as_clog)(z + F(product)(F(as_csqrt)(z + 1), F(as_csqrt)(z - 1)));
}
static INLINE Complex F(as_catanh)(Complex z) { return (F(as_clog)(1 + z) - F(as_clog)(1 - z)) / 2; }
static INLINE Complex F(as_casin)(Complex z) { return -F(times_i)(F(as_casinh)(F(times_i)(z))); }
static INLINE Complex F(as_cacos)(Complex z) { return 2 * F(atan)(1) - F(as_casin)(z); }
static INLINE Complex F(as_catan)(Complex z) { return -F(times_i)(F(as_catanh)(F(times_i)(z))); }

/* Zero has no logarithm, but its whole powers have derivatives. */
static INLINE Complex F(as_cpow)(Complex z, Complex w) {
  if (__real__ z != 0 || __imag__ z != 0)
    return F(as_cexp)(F(product)(w, F(as_clog)(z)));
  const Complex square = F(product)(z, z);
  return w == 1 ? z : w == 2 ? square : w == 3 ? F(product)(square, z) : w == 4 ? F(product)(square, square) : 0;
}

/* A complex number of long doubles is passed in memory, which a `PURE` function does not read. */
#define UNARY(name)                                                                                                    \
  ROLE(Exact)                                                                                                          \
  NOINLINE PURE Complex OURS(exact_, name)(Real a, Real b) { return F(name)(Z(a, b)); }                                \
  Complex OURS(model_, name)(Complex z) {                                                                              \
    return F(attach_both)(OURS(exact_, name)(__real__ z, __imag__ z), F(as_##name)(z));                                \
  }

UNARY(cproj)
UNARY(cexp)
UNARY(clog)
UNARY(clog10)
UNARY(csqrt)
UNARY(csin)
UNARY(ccos)
UNARY(ctan)
UNARY(csinh)
UNARY(ccosh)
UNARY(ctanh)
UNARY(casin)
UNARY(cacos)
UNARY(catan)
UNARY(casinh)
UNARY(cacosh)
UNARY(catanh)

ROLE(Exact)
NOINLINE PURE Complex OURS(exact_, cpow)(Real a, Real b, Real c, Real d) { return F(cpow)(Z(a, b), Z(c, d)); }
ROLE(Exact)
NOINLINE PURE Complex OURS(exact_, product)(Real a, Real b, Real c, Real d) { return Z(a, b) * Z(c, d); }
ROLE(Exact)
NOINLINE PURE Complex OURS(exact_, ratio)(Real a, Real b, Real c, Real d) { return Z(a, b) / Z(c, d); }

Complex OURS(model_, cpow)(Complex z, Complex w) {
  return F(attach_both)(OURS(exact_, cpow)(__real__ z, __imag__ z, __real__ w, __imag__ w), F(as_cpow)(z, w));
}

/* C++'s `pow` has left its value behind the first pointer. */
void OURS(complex_, power)(Real *value, const Real *z, const Real *w, long has_complex_exponent) {
  const Complex formula = F(as_cpow)(Z(z[0], z[1]), Z(w[0], has_complex_exponent ? w[1] : 0));
  value[0] = OURS(, attach)(value[0], __real__ formula);
  value[1] = OURS(, attach)(value[1], __imag__ formula);
}

Complex RUNTIME(mul)(Real a, Real b, Real c, Real d) {
  return F(attach_both)(OURS(exact_, product)(a, b, c, d), F(product)(Z(a, b), Z(c, d)));
}

Complex RUNTIME(div)(Real a, Real b, Real c, Real d) {
  return F(attach_both)(OURS(exact_, ratio)(a, b, c, d), F(ratio)(Z(a, b), Z(c, d)));
}
