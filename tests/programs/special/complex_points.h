// The functions of `std::complex`, on the axes, at zero and at one.
#include "special_points.h"
#include <complex>

using Z = std::complex<double>;

static double mixed(Z z) { return z.real() + 0.7 * z.imag(); }

#define UNARY(name, ...) EXPRESSION(name, mixed(std::name(Z(x[0], x[1]))), 2, 0.3, 0.4, 0.5, 0, 0, 0.5, __VA_ARGS__)

UNARY(exp, 0, 0, 1, 0)
UNARY(sin, 0, 0, 1, 0)
UNARY(cos, 0, 0, 1, 0)
UNARY(tan, 0, 0, 1, 0)
UNARY(sinh, 0, 0, 1, 0)
UNARY(cosh, 0, 0, 1, 0)
UNARY(tanh, 0, 0, 1, 0)
UNARY(log, 1, 0, 0, 1, 1, 1)
UNARY(log10, 1, 0, 0, 1)
UNARY(sqrt, 1, 0, 0, 1, 4, 0)
UNARY(asin, 0, 0, 0, 1, -0.5, 0)
UNARY(acos, 0, 0, 0, 1, -0.5, 0)
UNARY(atan, 0, 0, 1, 0)
UNARY(asinh, 0, 0, 1, 0)
UNARY(atanh, 0, 0, 0, 1)
UNARY(abs, 1, 0, 1, 1)
UNARY(arg, 1, 0, 0, 1)
UNARY(norm, 0, 0, 1, 0)
UNARY(proj, 0, 0)
EXPRESSION(acosh, mixed(std::acosh(Z(x[0], x[1]))), 2, 2, 0, 0, 1)
EXPRESSION(polar, mixed(std::polar(x[0], x[1])), 2, 1, 0, 2, 1)
EXPRESSION(product, mixed(Z(x[0], x[1]) * Z(x[2], x[3])), 4, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0)
EXPRESSION(ratio, mixed(Z(x[0], x[1]) / Z(x[2], x[3])), 4, 0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 1, 2, 0, 0, 1)
EXPRESSION(power, mixed(std::pow(Z(x[0], x[1]), Z(x[2], x[3]))), 4, 1, 0, 1, 0, 2, 0, 0, 0, 2, 0, 2, 0, 0, 1, 1, 1)
EXPRESSION(real_power, mixed(std::pow(Z(x[0], x[1]), x[2])), 3, 1, 0, 1, 3, 0, 2, 7, 0, 2.5, 2, 0, 0, 0, 1, 3)
EXPRESSION(real_base, mixed(std::pow(x[0], Z(x[1], x[2]))), 3, 1, 0, 0, 2, 1, 0)
EXPRESSION(whole_power, mixed(std::pow(Z(x[0], x[1]), 2) + std::pow(Z(x[0], x[1]), 1.0)), 2, 0, 0, 1, 0, 0, 1)

int main() { return wrong_derivatives; }
