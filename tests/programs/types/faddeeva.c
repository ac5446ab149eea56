// The Faddeeva package's functions have rules. Here assembly gives them bodies that the engine cannot see.
#include <complex.h>
#include "gradient_check.h"

double complex Faddeeva_erf(double complex, double), Faddeeva_w(double complex, double), Faddeeva_Dawson(double complex, double);
double Faddeeva_erfcx_re(double), Faddeeva_erfi_re(double);

double complex own_erf(double complex z, double error) {
  double complex sum = 0, term = z;
  for (int k = 0; k < 80; k++, term *= -z * z / k)
    sum += term / (2 * k + 1);
  return M_2_SQRTPI * sum;
}
double complex own_w(double complex z, double error) { return cexp(-z * z) * (1 - own_erf(-I * z, error)); }
double complex own_Dawson(double complex z, double error) { return cexp(-z * z) * -I * own_erf(I * z, error) / M_2_SQRTPI; }
double own_erfcx_re(double x) { return exp(x * x) * erfc(x); }
double own_erfi_re(double x) { return cimag(own_erf(I * x, 0)); }
#define HIDE(name) __asm__(".globl Faddeeva_" #name "\nFaddeeva_" #name ": jmp own_" #name);
HIDE(erf) HIDE(w) HIDE(Dawson) HIDE(erfcx_re) HIDE(erfi_re)

static double line_shape(double *x, int n) {
  const double complex sum = Faddeeva_erf(x[0] + I * x[1], 0) + Faddeeva_w(x[2] + I * x[3], 0) * Faddeeva_Dawson(x[4] + I * x[5], 0);
  return creal(sum) * Faddeeva_erfcx_re(x[6]) + cimag(sum) * Faddeeva_erfi_re(x[7]);
}
CHECK_GRADIENT(line_shape)

static double slope(double x) { return __enzyme_fwddiff((void *)Faddeeva_erfi_re, x, 1.0); }

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)slope, 0.5), M_2_SQRTPI * exp(0.25), 1e-12);
  return 0;
}
