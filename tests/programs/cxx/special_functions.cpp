// The special functions of C++17, which the library computes in its headers.
#include <cmath>
#include "gradient_check.h"

static double polynomials(double *x, int n) {
  return std::hermite(3, x[1]) + std::laguerre(4, x[0]) + std::assoc_laguerre(3, 2, x[3]) + std::legendre(5, x[2]) +
         std::assoc_legendre(3, 1, x[4]) + std::sph_legendre(3, 2, x[5]);
}
CHECK_GRADIENT(polynomials)

static double integrals(double *x, int n) {
  return std::beta(x[0], x[3]) + std::comp_ellint_1(x[2]) + std::comp_ellint_2(x[4]) + std::comp_ellint_3(x[2], x[4]) +
         std::ellint_1(x[0], x[6]) + std::ellint_2(x[2], x[3]) + std::ellint_3(x[4], x[2], x[5]) + std::expint(x[1]) +
         std::expint(x[5]) + std::riemann_zeta(x[3] + 1) + std::riemann_zeta(x[7]);
}
CHECK_GRADIENT(integrals)

static double bessel(double *x, int n) {
  return std::cyl_bessel_j(1.5, 4 * x[3]) + std::cyl_bessel_j(x[2], x[0]) + std::cyl_neumann(2, x[6]) + std::cyl_bessel_i(x[5], x[3]) +
         std::cyl_bessel_k(0.3, 3 * x[6]) + std::sph_bessel(2, x[3]) + std::sph_neumann(1, x[5]);
}
CHECK_GRADIENT(bessel)

int main() {}
