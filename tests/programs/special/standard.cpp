// C++'s special functions, at zero, at one, at whole numbers and at equal arguments.
// flags: -std=c++20
#include "special_points.h"
#include <cmath>
#include <numeric>

#define FROM_ZERO(name, expression, count, ...) EXPRESSION_WITHIN(name, expression, count, 0, INFINITY, __VA_ARGS__)
#define ON_AN_ARC(name, expression, ...) EXPRESSION_WITHIN(name, expression, 1, -1, 1, __VA_ARGS__)

EXPRESSION(lerp, std::lerp(x[0], x[1], x[2]), 3, 1, 1, 0.25, 1, 3, 1, 1, 3, 0, 0, 0, 0, -1, 2, 1, 2, 2, 1)
EXPRESSION(midpoint, std::midpoint(x[0], x[1]), 2, 0, 0, 1, 1, 0, 1)
EXPRESSION(hypot, std::hypot(x[0], x[1], x[2]), 3, 1, 0, 0, 1, 1, 1, 0, 2, 2)
ON_AN_ARC(legendre, std::legendre(3, x[0]) + std::legendre(0, x[0]) + std::legendre(4, x[0]), -1, 0, 0.5, 1)
ON_AN_ARC(even_legendre, std::assoc_legendre(5, 2, x[0]) + std::assoc_legendre(3, 0, x[0]), -1, 0, 0.3, 1)
ON_AN_ARC(odd_legendre, std::assoc_legendre(4, 3, x[0]) + std::assoc_legendre(2, 1, x[0]), 0, 0.3)
FROM_ZERO(sph_legendre, std::sph_legendre(3, 2, x[0]) + std::sph_legendre(2, 0, x[0]), 1, 0, 1, M_PI / 2, 4)
FROM_ZERO(first_order, std::sph_legendre(3, 1, x[0]), 1, 0.5, 2, 4)
FROM_ZERO(laguerre, std::laguerre(3, x[0]) + std::assoc_laguerre(4, 2, x[0]), 1, 0, 1, 2.5)
EXPRESSION(hermite, std::hermite(3, x[0]) + std::hermite(1, x[0]), 1, 0, 1, -2)
EXPRESSION(beta, std::beta(x[0], x[1]), 2, 1, 1, 2, 2, 3, 0.5)
EXPRESSION(expint, std::expint(x[0]), 1, -3, -1, -0.5, 1, 2, 50)
EXPRESSION(zeta, std::riemann_zeta(x[0]), 1, -4, -2, -1, 2, 3, 12)
EXPRESSION(complete, std::comp_ellint_1(x[0]) + 2 * std::comp_ellint_2(x[0]), 1, 0, 0.5)
EXPRESSION(complete_third, std::comp_ellint_3(x[0], x[1]), 2, 0, 0, 0.5, 0, 0, 0.5, 0.5, 0.25)
EXPRESSION(elliptic, std::ellint_1(x[0], x[1]) + 2 * std::ellint_2(x[0], x[1]), 2, 0, 0, 0.5, 0, 0, 1, 0.5, M_PI / 2, 0.5, M_PI)
EXPRESSION(elliptic_third, std::ellint_3(x[0], x[1], x[2]), 3, 0, 0, 0, 0.5, 0, 1, 0, 0.5, 1, 0.5, 0.25, 0)

FROM_ZERO(j_at_zero, std::cyl_bessel_j(1, x[0]) + std::cyl_bessel_j(0, x[0]) + std::cyl_bessel_j(2, x[0]), 1, 0, 1, 30)
FROM_ZERO(i_at_zero, std::cyl_bessel_i(1, x[0]) + std::cyl_bessel_i(0, x[0]), 1, 0, 1, 30)
FROM_ZERO(spherical_j, std::sph_bessel(1, x[0]) + std::sph_bessel(0, x[0]) + std::sph_bessel(4, x[0]), 1, 0, 1, 2, 9)
EXPRESSION(spherical_y, std::sph_neumann(0, x[0]) + std::sph_neumann(2, x[0]), 1, 0.4, 1, 9)
#define ORDERS_AND_POINTS 1, 1, 0.5, 2, 2, 2, 2, 0.3, 0.3, 0.3, 3.7, 6, 12, 5, 1, 40, 1, 0.2
FROM_ZERO(j, std::cyl_bessel_j(x[0], x[1]), 2, 0, 1, ORDERS_AND_POINTS)
FROM_ZERO(y, std::cyl_neumann(x[0], x[1]), 2, 0, 0.2, ORDERS_AND_POINTS)
FROM_ZERO(i, std::cyl_bessel_i(x[0], x[1]), 2, ORDERS_AND_POINTS)
FROM_ZERO(k, std::cyl_bessel_k(x[0], x[1]), 2, ORDERS_AND_POINTS)

int main() { return wrong_derivatives; }
