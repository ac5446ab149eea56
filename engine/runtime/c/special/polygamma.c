/* The derivatives of `lgamma`, which libm lacks, on CPUs and GPUs. */

#include "special/polygamma.h"

#include "base/names.h"

#ifdef ON_GPU
/* On a GPU, a `long double` is a `double`, and the maker's library stands for libm. */
#ifdef __AMDGCN__
#define OF_LIBRARY(name) __ocml_##name##_f64
#else
#define OF_LIBRARY(name) __nv_##name
#endif
double OF_LIBRARY(tan)(double), OF_LIBRARY(round)(double), OF_LIBRARY(log)(double);
#define tanl OF_LIBRARY(tan)
#define roundl OF_LIBRARY(round)
#define logl OF_LIBRARY(log)
#define M_PIl 3.14159265358979323846
#define NAN __builtin_nan("")
#else
#include <math.h>
#endif

/* The n-th derivative of cot(pi x), which is a polynomial in that cotangent. */
static long double cotangent_derivative(int n, long double x) {
  enum { MOST = 32 };
  if (n >= MOST - 1)
    return NAN;
  long double coefficients[MOST + 1] = {0, 1};
  for (int order = 1; order <= n; order++) {
    long double next[MOST + 1] = {0};
    for (int power = 1; power <= order; power++) {
      next[power - 1] -= M_PIl * power * coefficients[power];
      next[power + 1] -= M_PIl * power * coefficients[power];
    }
    __builtin_memcpy(coefficients, next, sizeof next);
  }
  const long double cotangent = 1 / tanl(M_PIl * (x - roundl(x)));
  long double sum = 0;
  for (int power = n + 1; power >= 0; power--)
    sum = sum * cotangent + coefficients[power];
  return sum;
}

static long double inverse_power(long double x, int n) {
  long double power = 1;
  while (n--)
    power *= x;
  return 1 / power;
}

static long double of_positive(int n, long double x) {
  static const long double bernoulli[] = {1.0L / 6,       -1.0L / 30, 1.0L / 42,      -1.0L / 30,    5.0L / 66,
                                          -691.0L / 2730, 7.0L / 6,   -3617.0L / 510, 43867.0L / 798};
  const long double sign = n % 2 ? 1 : -1;
  long double factorial = 1, sum = 0;
  for (int factor = 2; factor <= n; factor++)
    factorial *= factor;
  for (; x < 16 + 2 * n; x++)
    sum += inverse_power(x, n + 1);
  long double term = inverse_power(x, n);
  sum += (n ? term / n : -logl(x)) + term / (2 * x);
  for (int k = 2; k <= 18; k += 2) {
    term *= (k == 2 ? n + 1.0L : (n + k - 1.0L) * (n + k - 2)) / (k * (k - 1) * x * x);
    sum += bernoulli[k / 2 - 1] * term;
  }
  return sign * factorial * sum;
}

/* It is not recursive, so that a GPU's assembler can size the stack. */
PURE long double PUBLIC(polygammal)(int n, long double x) {
  if (x < 0)
    return (n % 2 ? -1 : 1) * of_positive(n, 1 - x) - M_PIl * cotangent_derivative(n, x);
  return of_positive(n, x);
}

PURE double PUBLIC(polygamma)(int n, double x) { return PUBLIC(polygammal)(n, x); }

PURE float PUBLIC(polygammaf)(int n, float x) { return PUBLIC(polygammal)(n, x); }
