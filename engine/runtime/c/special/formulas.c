/* Special functions of `Real`s, in forms that are smooth wherever the functions are.
 *
 * The engine differentiates these formulas. Their values are not used, and may be off by a constant. Each takes the
 * library's value as its last argument. Integers arrive as floats. */

#include "base/marks.h"
#include "base/names.h"
#include "base/real.h"
#include "special/bessel.h"
#include "special/polygamma.h"

#include <float.h>
#include <math.h>

#if REAL_BYTES == 8
#define NAMED(name) name
#else
#define NAMED(name) JOIN(name, _wide)
#endif

#define OURS(name) F(PUBLIC(name))
#define FORMULA(name, ...) Real NAMED(PUBLIC(formula_##name))(__VA_ARGS__, UNUSED Real value)
#define PI ((Real)M_PIl)
#define DIGITS (sizeof(Real) == 8 ? DBL_EPSILON : LDBL_EPSILON)

/* A number that equals `value`, and whose logarithm has the derivatives of `logarithm`. */
static Real NAMED(with_logarithm)(Real value, Real logarithm) {
  return value * F(exp)(logarithm - OURS(detach)(logarithm));
}

FORMULA(lerp, Real a, Real b, Real t) { return (1 - t) * a + t * b; }

/* The m-th derivative of a Legendre polynomial, over (2m - 1)!!. */
static Real NAMED(gegenbauer)(int degree, int m, Real x) {
  Real before = 0, own = degree >= m;
  for (int l = m + 1; l <= degree; l++) {
    const Real next = ((2 * l - 1) * x * own - (l + m - 1) * before) / (l - m);
    before = own, own = next;
  }
  return own;
}

FORMULA(legendre, Real degree, Real x) { return NAMED(gegenbauer)(degree, 0, x); }

FORMULA(assoc_legendre, Real degree, Real m, Real x) {
  Real factor = (int)m % 2 ? F(pow)((1 - x) * (1 + x), OURS(detach)(m) / 2) : 1;
  for (int k = 1; k <= (int)m; k++)
    factor *= (2 * k - 1) * ((int)m % 2 || k % 2 ? 1 : (1 - x) * (1 + x));
  return factor * NAMED(gegenbauer)(degree, m, x);
}

FORMULA(sph_legendre, Real degree, Real m, Real angle) {
  const int l = degree;
  Real factor = F(sqrt)((2 * l + 1) / (4 * PI));
  for (int k = 1; k <= (int)m && k <= l; k++)
    factor *= -(2 * k - 1) * F(fabs)(F(sin)(angle)) / F(sqrt)((Real)(l + k) * (l - k + 1));
  return factor * NAMED(gegenbauer)(l, m, F(cos)(angle));
}

FORMULA(assoc_laguerre, Real degree, Real m, Real x) {
  Real before = 0, own = 1;
  for (int n = 0; n < (int)degree; n++) {
    const Real next = ((2 * n + 1 + m - x) * own - (n + m) * before) / (n + 1);
    before = own, own = next;
  }
  return own;
}

FORMULA(laguerre, Real degree, Real x) { return NAMED(PUBLIC(formula_assoc_laguerre))(degree, 0, x, value); }

/* By Euler and Maclaurin's sum, and on the left by reflection. */
FORMULA(zeta, Real x) {
  static const Real bernoulli[] = {1.0L / 6,       -1.0L / 30, 1.0L / 42,      -1.0L / 30,    5.0L / 66,
                                   -691.0L / 2730, 7.0L / 6,   -3617.0L / 510, 43867.0L / 798};
  enum { TERMS = 14 };
  const Real s = x < -0.5 ? 1 - x : x, last = F(pow)(TERMS, -s);
  Real sum = last * (TERMS / (s - 1) + (Real)0.5), term = last * s / (2 * TERMS);
  for (int k = 1; k < TERMS; k++)
    sum += F(exp)(-s * F(log)(k));
  for (int k = 1; k <= 9; k++) {
    sum += bernoulli[k - 1] * term;
    term *= (s + 2 * k - 1) * (s + 2 * k) / ((2 * k + 1) * (2 * k + 2) * TERMS * TERMS);
  }
  return x < -0.5 ? 2 * F(exp)(F(lgamma)(s) - s * F(log)(2 * PI)) * F(sin)(PI * x / 2) * sum : sum;
}

static Real NAMED(log_beta)(Real a, Real b) { return F(lgamma)(a) + F(lgamma)(b) - F(lgamma)(a + b); }

FORMULA(gamma, Real x) { return NAMED(with_logarithm)(value, F(lgamma)(x)); }
FORMULA(gamma1pm1, Real x) { return F(tgamma)(1 + x); }
FORMULA(log_gamma, Real x) { return F(lgamma)(x); }
FORMULA(inverse_gamma, Real x) {
  return x < 0.5 ? F(sin)(PI * x) * F(tgamma)(1 - x) / PI : NAMED(with_logarithm)(value, -F(lgamma)(x));
}
FORMULA(regulated_gamma, Real x) {
  return NAMED(with_logarithm)(value, F(lgamma)(x) - (x - (Real)0.5) * F(log)(x) + x);
}
FORMULA(polygamma, Real order, Real x) { return OURS(polygamma)(order, x); }
FORMULA(gamma_ratio, Real a, Real b) { return NAMED(with_logarithm)(value, F(lgamma)(a) - F(lgamma)(b)); }
FORMULA(gamma_delta_ratio, Real a, Real step) {
  return NAMED(with_logarithm)(value, F(lgamma)(a) - F(lgamma)(a + step));
}
FORMULA(pochhammer, Real a, Real step) { return NAMED(with_logarithm)(value, F(lgamma)(a + step) - F(lgamma)(a)); }
FORMULA(log_pochhammer, Real a, Real step) { return F(lgamma)(a + step) - F(lgamma)(a); }
FORMULA(beta, Real a, Real b) { return NAMED(with_logarithm)(value, NAMED(log_beta)(a, b)); }
FORMULA(log_beta, Real a, Real b) { return NAMED(log_beta)(a, b); }

/* x^a times the exponential of the rest. */
static Real NAMED(power_times)(Real x, Real a, Real rest) {
  return x > 0 ? F(exp)(a * F(log)(x) + rest) : F(pow)(x, a) * F(exp)(rest);
}

/* The lesser of the two incomplete gamma functions, over the exponential of `scale`. The continued fraction has a fixed
 * depth, since its derivatives go on where it ends, at a whole shape. */
static Real NAMED(lesser_gamma)(Real a, Real x, Real scale, _Bool is_upper) {
  Real sum = 0;
  if (is_upper) {
    for (int k = 20 + F(fmin)(130 / x, 1e6) + 4 * F(sqrt)(F(fabs)(a)); k > 0; k--)
      sum = k * (a - k) / (x - a + 2 * k + 1 + sum);
    sum = 1 / (x - a + 1 + sum);
  } else {
    Real term = sum = 1 / a;
    for (int k = 1; k < 6 || term > DIGITS / 64 * sum; k++)
      sum += term *= x / (a + k);
  }
  return sum * NAMED(power_times)(x, a, -x - scale);
}

static Real NAMED(incomplete_gamma)(Real a, Real x, _Bool wants_upper, _Bool is_regularised) {
  if (isinf(x))
    return wants_upper || is_regularised ? 0 : F(tgamma)(a);
  const _Bool is_upper = x > a + 1 || a <= 0;
  const Real lesser = NAMED(lesser_gamma)(a, x, is_regularised ? F(lgamma)(a) : 0, is_upper);
  return is_upper == wants_upper ? lesser : (is_regularised ? 1 : F(tgamma)(a)) - lesser;
}

FORMULA(gamma_p, Real a, Real x) { return NAMED(incomplete_gamma)(a, x, 0, 1); }
FORMULA(gamma_q, Real a, Real x) { return NAMED(incomplete_gamma)(a, x, 1, 1); }
FORMULA(lower_gamma, Real a, Real x) { return NAMED(incomplete_gamma)(a, x, 0, 0); }
FORMULA(upper_gamma, Real a, Real x) { return NAMED(incomplete_gamma)(a, x, 1, 0); }
FORMULA(gamma_density, Real a, Real x) { return NAMED(power_times)(x, a - 1, -x - F(lgamma)(a)); }

static Real NAMED(incomplete_beta)(Real a, Real b, Real x, _Bool wants_upper, _Bool is_regularised) {
  const _Bool is_upper = x > (a + 1) / (a + b + 2);
  const Real whole = NAMED(log_beta)(a, b), p = is_upper ? b : a, q = is_upper ? a : b, t = is_upper ? 1 - x : x;
  Real tail = 0;
  for (int k = 20 + 3 * F(sqrt)(F(fmax)(a, b)); k > 0; k--) {
    tail = k * (q - k) * t / ((p + 2 * k - 1) * (p + 2 * k) * (1 + tail));
    tail = -(k > 1 ? (p + k - 1) / (p + 2 * k - 2) : 1) * (p + q + k - 1) * t / ((p + 2 * k - 1) * (1 + tail));
  }
  const Real lesser = NAMED(power_times)(t, p, q * F(log1p)(-t) - (is_regularised ? whole : 0)) / (p * (1 + tail));
  return is_upper == wants_upper ? lesser : (is_regularised ? 1 : F(exp)(whole)) - lesser;
}

FORMULA(beta_p, Real a, Real b, Real x) { return NAMED(incomplete_beta)(a, b, x, 0, 1); }
FORMULA(beta_q, Real a, Real b, Real x) { return NAMED(incomplete_beta)(a, b, x, 1, 1); }
FORMULA(lower_beta, Real a, Real b, Real x) { return NAMED(incomplete_beta)(a, b, x, 0, 0); }
FORMULA(upper_beta, Real a, Real b, Real x) { return NAMED(incomplete_beta)(a, b, x, 1, 0); }

FORMULA(beta_density, Real a, Real b, Real x) {
  return x < 0.5 ? NAMED(power_times)(x, a - 1, (b - 1) * F(log1p)(-x) - NAMED(log_beta)(a, b))
                 : NAMED(power_times)(1 - x, b - 1, (a - 1) * F(log)(x) - NAMED(log_beta)(a, b));
}

FORMULA(erf, Real x) { return F(erf)(x); }
FORMULA(erfc, Real x) { return F(erfc)(x); }
FORMULA(log_erfc, Real x) {
  return x < 8 ? F(log)(F(erfc)(x)) : F(log)(NAMED(lesser_gamma)(0.5, x * x, -x * x, 1)) - x * x;
}

/* From the root itself, two steps of Newton's method give three orders of derivatives. */
#define ROOT(residual, slope)                                                                                          \
  Real x = value;                                                                                                      \
  _Pragma("nounroll") for (int step = 0; step < 2; step++) x -= (residual) / (slope);                                  \
  return x

FORMULA(erf_inverse, Real y) { ROOT(F(erf)(x) - y, 2 / F(sqrt)(PI) * F(exp)(-x * x)); }
FORMULA(erfc_inverse, Real y) { ROOT(y - F(erfc)(x), 2 / F(sqrt)(PI) * F(exp)(-x * x)); }

FORMULA(gamma_p_inverse, Real a, Real p) {
  ROOT(NAMED(incomplete_gamma)(a, x, 0, 1) - p, NAMED(PUBLIC(formula_gamma_density))(a, x, 0));
}

FORMULA(gamma_q_inverse, Real a, Real q) {
  ROOT(q - NAMED(incomplete_gamma)(a, x, 1, 1), NAMED(PUBLIC(formula_gamma_density))(a, x, 0));
}

FORMULA(beta_p_inverse, Real a, Real b, Real p) {
  ROOT(NAMED(incomplete_beta)(a, b, x, 0, 1) - p, NAMED(PUBLIC(formula_beta_density))(a, b, x, 0));
}

FORMULA(bessel_j, Real order, Real x) { return OURS(bessel_j)(0, order, x); }
FORMULA(bessel_y, Real order, Real x) { return OURS(bessel_y)(0, order, x); }
FORMULA(bessel_i, Real order, Real x) { return OURS(bessel_i)(0, order, x); }
FORMULA(bessel_k, Real order, Real x) { return OURS(bessel_k)(0, order, x); }
FORMULA(scaled_bessel_i, Real order, Real x) { return OURS(scaled_bessel_i)(0, order, x); }
FORMULA(scaled_bessel_k, Real order, Real x) { return OURS(scaled_bessel_k)(0, order, x); }

/* Near zero, where the cylindrical function is divided by a root. */
static Real NAMED(spherical_series)(int order, Real x, int sign) {
  Real sum = 1;
  for (int k = 10; k > 0; k--)
    sum = 1 + sum * sign * x * x / (2 * k * (2 * (order + k) + 1));
  for (int k = 1; k <= order; k++)
    sum *= x / (2 * k + 1);
  return sum;
}

#define SPHERICAL(name, x) (F(sqrt)(PI / (2 * (x))) * OURS(name)(0, OURS(detach)(order) + (Real)0.5, x))
#define WITH_PARITY(name) ((x < 0 && (int)order % 2 ? -1 : 1) * SPHERICAL(name, F(fabs)(x)))

FORMULA(spherical_j, Real order, Real x) {
  return F(fabs)(x) < 1 ? NAMED(spherical_series)(order, x, -1) : WITH_PARITY(bessel_j);
}
FORMULA(spherical_y, Real order, Real x) { return SPHERICAL(bessel_y, x); }
FORMULA(spherical_k, Real order, Real x) { return SPHERICAL(scaled_bessel_k, x); }

FORMULA(spherical_i, Real order, Real x) {
  return F(fabs)(x) < 1 ? NAMED(spherical_series)(order, x, 1) * F(exp)(-F(fabs)(x)) : WITH_PARITY(scaled_bessel_i);
}
