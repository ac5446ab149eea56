// GSL's special functions, from a library that another compiler has built.
// flags: -lgsl -lgslcblas
#include "special_points.h"
#include <gsl/gsl_sf.h>

EXPRESSION(gamma, gsl_sf_gamma(x[0]), 1, 1, 2, 3, 0.5, -1.5)
EXPRESSION(lngamma, gsl_sf_lngamma(x[0]), 1, 1, 2, 3)
EXPRESSION(gammainv, gsl_sf_gammainv(x[0]), 1, -2, -1, 0, 1, 3)
EXPRESSION(gammastar, gsl_sf_gammastar(x[0]), 1, 1, 2, 10)
EXPRESSION(psi, gsl_sf_psi(x[0]) + gsl_sf_psi_1(x[0]) + gsl_sf_psi_n(2, x[0]), 1, 1, 2, 5)
EXPRESSION(beta, gsl_sf_beta(x[0], x[1]) + gsl_sf_lnbeta(x[0], x[1]), 2, 1, 1, 2, 2, 2, 3)
EXPRESSION(poch, gsl_sf_poch(x[0], x[1]) + gsl_sf_lnpoch(x[0], x[1]), 2, 1, 0, 2, 1, 3, 2)
EXPRESSION(regularised, gsl_sf_gamma_inc_P(x[0], x[1]) + 3 * gsl_sf_gamma_inc_Q(x[0], x[1]), 2, 1, 1, 3, 5, 2, 0.5)
EXPRESSION(upper, gsl_sf_gamma_inc(x[0], x[1]), 2, 1, 1, 3, 5, -1.5, 2)
EXPRESSION(beta_inc, gsl_sf_beta_inc(x[0], x[1], x[2]), 3, 1, 1, 0.5, 2, 3, 0.7)
EXPRESSION(erf, gsl_sf_erf(x[0]) + 3 * gsl_sf_erfc(x[0]) + gsl_sf_log_erfc(x[0]), 1, 0, 1, -1, 30)
EXPRESSION(zeta, gsl_sf_zeta(x[0]), 1, -2, 0, 0.5, 2)
EXPRESSION(j, gsl_sf_bessel_J0(x[0]) + gsl_sf_bessel_J1(x[0]) + gsl_sf_bessel_Jn(3, x[0]), 1, 0, 1, -4)
EXPRESSION(y, gsl_sf_bessel_Y0(x[0]) + gsl_sf_bessel_Y1(x[0]) + gsl_sf_bessel_Yn(2, x[0]), 1, 1, 4)
EXPRESSION(i, gsl_sf_bessel_I0(x[0]) + gsl_sf_bessel_I1(x[0]) + gsl_sf_bessel_In(2, x[0]), 1, 0, 1, -3, -30)
EXPRESSION(k, gsl_sf_bessel_K0(x[0]) + gsl_sf_bessel_K1(x[0]) + gsl_sf_bessel_Kn(2, x[0]), 1, 0.25, 1, 2, 8)
EXPRESSION(scaled_i, gsl_sf_bessel_I0_scaled(x[0]) + gsl_sf_bessel_In_scaled(3, x[0]), 1, 1, -3, 900)
EXPRESSION(scaled_k, gsl_sf_bessel_K1_scaled(x[0]) + gsl_sf_bessel_Kn_scaled(3, x[0]), 1, 1, 900)
EXPRESSION(orders, gsl_sf_bessel_Jnu(x[0], x[1]) + gsl_sf_bessel_Ynu(x[0], x[1]) + gsl_sf_bessel_Inu(x[0], x[1]) +
                       gsl_sf_bessel_Knu(x[0], x[1]), 2, 1, 1, 2, 2, 0.5, 5)
EXPRESSION(spherical_j, gsl_sf_bessel_j0(x[0]) + gsl_sf_bessel_j1(x[0]) + gsl_sf_bessel_j2(x[0]), 1, 0, 1, -3)
EXPRESSION(spherical, gsl_sf_bessel_y1(x[0]) + gsl_sf_bessel_il_scaled(2, x[0]) + gsl_sf_bessel_k1_scaled(x[0]), 1, 0.5, 1, 6)
EXPRESSION_WITHIN(legendre, gsl_sf_legendre_Pl(4, x[0]), 1, -1, 1, -1, 0, 1)
EXPRESSION(laguerre, gsl_sf_laguerre_n(3, x[0], x[1]), 2, 0, 0, 1, 1)

static double with_status(const double *x) {
  gsl_sf_result result = {x[0], x[0]};
  return gsl_sf_gamma_e(x[0], &result) == 0 ? result.val + result.err : 0;
}
CHECK_AT(with_status, 1, 3, 1)

int main(void) { return wrong_derivatives; }
