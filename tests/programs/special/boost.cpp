// Boost.Math's gamma, beta, error and Bessel functions, where its own code takes shortcuts.
// levels: -O1
#include "check.h"
#include "special_points.h"
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>

namespace bm = boost::math;

EXPRESSION(gamma, bm::tgamma(x[0]), 1, 1, 2, 3, 0.5, -1.5, 20)
EXPRESSION(lgamma, bm::lgamma(x[0]), 1, 1, 2, 3, -0.5)
EXPRESSION(gamma1pm1, bm::tgamma1pm1(x[0]), 1, 0, 1, 2)
EXPRESSION(digamma, bm::digamma(x[0]) + bm::trigamma(x[0]), 1, 1, 2, 10, -0.5)
EXPRESSION(ratios, bm::tgamma_ratio(x[0], x[1]) + bm::tgamma_delta_ratio(x[0], x[1] - 1), 2, 1, 1, 3, 3, 5, 2)
#define SHAPES_AND_POINTS 1, 2, 3, 5, 2.5, 4, 1, 1, 0.5, 0.5, 40, 35, 40, 60, 0.4, 3, 6, 0.5
EXPRESSION(gamma_p, bm::gamma_p(x[0], x[1]), 2, SHAPES_AND_POINTS)
EXPRESSION(gamma_q, bm::gamma_q(x[0], x[1]), 2, SHAPES_AND_POINTS)
EXPRESSION(upper, bm::tgamma(x[0], x[1]), 2, SHAPES_AND_POINTS)
EXPRESSION(lower, bm::tgamma_lower(x[0], x[1]), 2, SHAPES_AND_POINTS)
EXPRESSION(density, bm::gamma_p_derivative(x[0], x[1]), 2, SHAPES_AND_POINTS)
EXPRESSION_WITHIN(from_zero, bm::gamma_p(1, x[0]) + bm::gamma_q(2.0, x[0]), 1, 0, INFINITY, 0)
EXPRESSION(quantiles, bm::gamma_p_inv(x[0], x[1]) + 2 * bm::gamma_q_inv(x[0], x[1]), 2, 1, 0.5, 3, 0.2)
EXPRESSION(beta, bm::beta(x[0], x[1]), 2, 1, 1, 1, 2, 2, 2, 3, 1)
#define SHAPES_AND_SHARES 1, 1, 0.5, 2, 3, 0.25, 2, 1, 0.9, 0.5, 0.5, 0.5, 30, 20, 0.6
EXPRESSION(ibeta, bm::ibeta(x[0], x[1], x[2]) + 3 * bm::ibetac(x[0], x[1], x[2]), 3, SHAPES_AND_SHARES)
EXPRESSION(partial_beta, bm::beta(x[0], x[1], x[2]) + 3 * bm::betac(x[0], x[1], x[2]), 3, SHAPES_AND_SHARES)
EXPRESSION(beta_density, bm::ibeta_derivative(x[0], x[1], x[2]), 3, SHAPES_AND_SHARES)
EXPRESSION(beta_quantile, bm::ibeta_inv(x[0], x[1], x[2]), 3, SHAPES_AND_SHARES)
EXPRESSION_WITHIN(ends, bm::ibeta(1, 1, x[0]) + bm::ibeta(2, 1, x[0]), 1, 0, 1, 0, 1)
EXPRESSION(erf, bm::erf(x[0]) + 3 * bm::erfc(x[0]), 1, 0, 0.5, 1, -2)
EXPRESSION(inverse_erf, bm::erf_inv(x[0]) + 3 * bm::erfc_inv(x[0] + 1), 1, 0, 0.5)
#define ORDERS_AND_POINTS 0, 1, 1, 1, 0.5, 2, 2, 2, -1, 3, -2.3, 7, 5, 30
EXPRESSION(j, bm::cyl_bessel_j(x[0], x[1]), 2, ORDERS_AND_POINTS)
EXPRESSION(y, bm::cyl_neumann(x[0], x[1]), 2, ORDERS_AND_POINTS)
EXPRESSION(i, bm::cyl_bessel_i(x[0], x[1]), 2, ORDERS_AND_POINTS)
EXPRESSION(k, bm::cyl_bessel_k(x[0], x[1]), 2, ORDERS_AND_POINTS)
EXPRESSION(whole_orders, bm::cyl_bessel_j(1, x[0]) + bm::cyl_bessel_i(1, x[0]) + bm::cyl_bessel_j(0, x[0]), 1, 0, -2, 1)

static double tail(double shape) { return bm::gamma_q(shape, 5.0) + bm::cyl_bessel_j(shape, 5.0); }
static double slope(double shape) { return __enzyme_autodiff((void *)tail, shape); }

static double guarded(double x) {
  try {
    return bm::tgamma(x);
  } catch (const std::exception &) {
    return 3 * x;
  }
}

int main() {
  double shape = 3;
  CHECK_CLOSE(__enzyme_fwddiff((void *)slope, shape, 1.0), CENTRAL_DIFFERENCE(slope(shape), shape), 1e-7);
  CHECK_CLOSE(__enzyme_autodiff((void *)guarded, -2.0), 3, 0);
  return wrong_derivatives;
}
