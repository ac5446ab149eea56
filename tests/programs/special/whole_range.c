// Each rule keeps its relative accuracy from the least number to the largest. The oracle is MPFR, with 700 digits.
// flags: -lmpfr
#define _GNU_SOURCE
#include <float.h>
#include <math.h>
#include <stdio.h>

#include <mpfr.h>

double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
float __enzyme_autodiff_float(void *, float), __enzyme_fwddiff_float(void *, float, float);

enum { BITS = 2400, STEP_BITS = 150, ROUNDINGS = 16 };

typedef struct {
  const char *name;
  double (*slope)(double x, int is_single, int is_forward);
  void (*exact)(mpfr_t result, const mpfr_t x, const mpfr_t other);
  // The other argument, if there is one, and how large `x` can be before MPFR takes too long.
  double other, largest;
} Rule;

static int failures;

// The first derivative, and its product with the condition number of that.
static void differences(const Rule *rule, double at, double *value, double *slope, double *sensitivity) {
  mpfr_t x, other, step, values[3];
  mpfr_inits2(BITS, x, other, step, values[0], values[1], values[2], NULL);
  mpfr_set_d(other, rule->other, MPFR_RNDN);
  const int exponent = (rule->largest < 1e100 ? fmin(ilogb(at), 0) : ilogb(at)) - STEP_BITS;
  for (int side = -1; side <= 1; side++) {
    mpfr_set_si_2exp(step, side, exponent, MPFR_RNDN);
    mpfr_add_d(x, step, at, MPFR_RNDN);
    rule->exact(values[side + 1], x, other);
  }
  *value = mpfr_get_d(values[1], MPFR_RNDN);
  mpfr_sub(x, values[2], values[0], MPFR_RNDN);
  mpfr_mul_2si(x, x, -exponent - 1, MPFR_RNDN);
  *slope = mpfr_get_d(x, MPFR_RNDN);
  mpfr_add(x, values[2], values[0], MPFR_RNDN);
  mpfr_mul_2si(values[1], values[1], 1, MPFR_RNDN);
  mpfr_sub(x, x, values[1], MPFR_RNDN);
  mpfr_mul_2si(x, x, -2 * exponent, MPFR_RNDN);
  mpfr_mul_d(x, x, at, MPFR_RNDN);
  *sensitivity = fabs(mpfr_get_d(x, MPFR_RNDN));
  mpfr_clears(x, other, step, values[0], values[1], values[2], NULL);
}

// Returns whether the function and its derivative are both normal numbers there.
static int check_at(const Rule *rule, double x, int is_single) {
  const double least = is_single ? FLT_MIN : DBL_MIN, most = is_single ? FLT_MAX : DBL_MAX;
  double value, want, sensitivity;
  x = is_single ? (float)x : x;
  if (!(fabs(x) >= least && fabs(x) <= fmin(most, rule->largest)))
    return 0;
  differences(rule, x, &value, &want, &sensitivity);
  if (!(fabs(value) >= least && fabs(value) <= most && fabs(want) >= 16 * least && fabs(want) <= most / 16))
    return 0;
  // A rounding of `x` itself would move the derivative by this much.
  const double allowed = ROUNDINGS * (is_single ? FLT_EPSILON : DBL_EPSILON) * (fabs(want) + sensitivity);
  for (int is_forward = 0; is_forward < 2; is_forward++) {
    const double got = rule->slope(x, is_single, is_forward);
    if (!(fabs(got - want) <= allowed) && ++failures)
      printf("WRONG %s at %.17g, single %d, forward %d: %.17g, want %.17g\n", rule->name, x, is_single, is_forward, got, want);
  }
  return 1;
}

static void check(const Rule *rule) {
  for (int is_single = 0; is_single < 2; is_single++) {
    int checked = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
      for (int exponent = -1022; exponent < 1024; exponent += exponent >= -8 && exponent < 11 ? 1 : is_single ? 11 : 73)
        checked += check_at(rule, sign * ldexp(1.3, exponent), is_single);
      for (int bits = 3; bits < (is_single ? 23 : 52); bits += 7)
        for (int side = -1; side <= 1; side += 2)
          checked += check_at(rule, sign * (1 + side * ldexp(1, -bits)), is_single);
    }
    if (checked < 8 && ++failures)
      printf("WRONG %s was only checked at %d points\n", rule->name, checked);
  }
}

#define RULE(name, as_double, as_float, as_mpfr, other, largest) \
  static double double_##name(double x) { \
    __attribute__((unused)) const double y = other; \
    return as_double; \
  } \
  static float float_##name(float x) { \
    __attribute__((unused)) const float y = other; \
    return as_float; \
  } \
  static double slope_##name(double x, int is_single, int is_forward) { \
    if (is_single) \
      return is_forward ? __enzyme_fwddiff_float(float_##name, x, 1) : __enzyme_autodiff_float(float_##name, x); \
    return is_forward ? __enzyme_fwddiff(double_##name, x, 1.0) : __enzyme_autodiff(double_##name, x); \
  } \
  static void exact_##name(mpfr_t r, const mpfr_t x, const mpfr_t y) { as_mpfr; } \
  __attribute__((constructor)) static void check_##name(void) { check(&(Rule){#name, slope_##name, exact_##name, other, largest}); }

#define UNARY(name, largest) RULE(name, name(x), name##f(x), mpfr_##name(r, x, MPFR_RNDN), 0, largest)
#define BINARY(name, label, other) \
  RULE(name##_of_##label, name(x, y), name##f(x, y), mpfr_##name(r, x, y, MPFR_RNDN), other, INFINITY) \
  RULE(name##_by_##label, name(y, x), name##f(y, x), mpfr_##name(r, y, x, MPFR_RNDN), other, INFINITY)
#define div(x, y) ((x) / (y))
#define divf div

// clang-format off
UNARY(sqrt, INFINITY) UNARY(cbrt, INFINITY)
UNARY(exp, 1e4) UNARY(exp2, 1e4) UNARY(exp10, 1e4) UNARY(expm1, 1e4)
UNARY(log, INFINITY) UNARY(log2, INFINITY) UNARY(log10, INFINITY) UNARY(log1p, INFINITY)
UNARY(sin, 1e30) UNARY(cos, 1e30) UNARY(tan, 1e30) UNARY(asin, 1) UNARY(acos, 1) UNARY(atan, INFINITY)
UNARY(sinh, 1e4) UNARY(cosh, 1e4) UNARY(tanh, 1e4) UNARY(asinh, INFINITY) UNARY(acosh, INFINITY) UNARY(atanh, 1)
UNARY(erf, 30) UNARY(erfc, 30) UNARY(j0, 1e3) UNARY(j1, 1e3) UNARY(y0, 1e3) UNARY(y1, 1e3)
RULE(tgamma, tgamma(x), tgammaf(x), mpfr_gamma(r, x, MPFR_RNDN), 0, 200)
RULE(lgamma, lgamma(x), lgammaf(x), mpfr_lgamma(r, &(int){0}, x, MPFR_RNDN), 0, INFINITY)
RULE(jn, jn(3, x), jnf(3, x), mpfr_jn(r, 3, x, MPFR_RNDN), 0, 1e3)
RULE(yn, yn(3, x), ynf(3, x), mpfr_yn(r, 3, x, MPFR_RNDN), 0, 1e3)
BINARY(div, tiny, 0x1p-100) BINARY(div, huge, 0x1p100)
BINARY(hypot, tiny, 0x1p-100) BINARY(hypot, huge, 0x1p100)
BINARY(atan2, tiny, 0x1p-100) BINARY(atan2, huge, 0x1p100)
BINARY(pow, fraction, 0.375) BINARY(pow, more, 2.5) BINARY(pow, near_one, 1 + 0x1p-20)
RULE(pow_negative, pow(x, y), powf(x, y), mpfr_pow(r, x, y, MPFR_RNDN), -1.5, INFINITY)
RULE(pow_inexact, pow(x, y), powf(x, y), mpfr_pow(r, x, y, MPFR_RNDN), 0.01f, INFINITY)
// clang-format on

int main(void) { return failures > 0; }
