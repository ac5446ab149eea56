// libm functions that return a second result through a pointer, which may point at active memory.
// flags: -D_GNU_SOURCE
#include "../gradient_check.h"

static double sine_and_cosine(double *x, int n) {
  double s, c;
  long double sl, cl;
  for (int i = 0; i + 1 < n; i++) sincos(x[i] * x[i + 1], &x[i], &x[i + 1]);
  sincos(x[0], &s, &c), sincosl(x[1], &sl, &cl);
  return s * cl + 2 * c * sl;
}
CHECK_GRADIENT(sine_and_cosine)

static double mantissas(double *x, int n) {
  int exponents[8], last;
  double total = 0;
  for (int i = 0; i < n; i++) x[i] = frexp(x[i] * 10, exponents + i);
  for (int i = 0; i < n; i++) total += ldexp(x[i] * x[0], exponents[i] - 2) + scalbn(x[i], i);
  return total * frexpl(total, &last) * last;
}
CHECK_GRADIENT(mantissas)

static double fractions(double *x, int n) {
  double total = 0;
  long double whole;
  for (int i = 0; i + 1 < n; i += 2) total += modf(3 * x[i] * x[i + 1], &x[i]) * x[i + 1], total += x[i] * x[7];
  return modfl(total, &whole) * total + whole;
}
CHECK_GRADIENT(fractions)

static double remainders(double *x, int n) {
  double total = 0;
  for (int i = 1; i < n; i++) {
    int quotient;
    total += remquo(7 * x[i], x[i - 1], &quotient) * x[i];
    total += quotient % 2 * x[i] + fmod(5 * x[i], x[0]) + remainder(3 * x[0], x[i]);
  }
  return total;
}
CHECK_GRADIENT(remainders)

static double signed_gamma(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    int sign;
    const double magnitude = exp(lgamma_r(x[i], &sign));
    total += sign * magnitude + lgamma(x[i]) * signgam;
  }
  return total;
}
CHECK_GRADIENT(signed_gamma)

static double in_float(double *x, int n) {
  float s, c, whole;
  int exponent, quotient, sign;
  sincosf(x[n - 1], &s, &c);
  return s * modff(x[3], &whole) + c * frexpf(x[1], &exponent) + remquof(x[5], x[2], &quotient) * lgammaf_r(x[0], &sign);
}
CHECK_FLOAT_GRADIENT(in_float)

int main(void) { return 0; }
