// Smooth functions that are put together from kinks, at the kinks.
#include "special_points.h"
#include <algorithm>

static double tail(double x) { return log1p(exp(-fabs(x))); }

EXPRESSION(softplus, fmax(0, x[0]) + tail(x[0]), 1, 0, -0.0)
EXPRESSION(swapped, fmax(x[0], 0) + tail(x[0]), 1, 0)
EXPRESSION(log_sigmoid, fmin(x[0], 0) - tail(x[0]), 1, 0)
EXPRESSION(cross_entropy, fmax(-x[0], 0) + tail(x[0]), 1, 0)
EXPRESSION(with_std_max, std::max(0.0, x[0]) + tail(x[0]), 1, 0)
EXPRESSION(with_a_select, (x[0] > 0 ? x[0] : 0) + tail(x[0]), 1, 0)
EXPRESSION(log_sum, fmax(x[0], x[1]) + tail(x[1] - x[0]), 2, 1, 1)
EXPRESSION(soft_minimum, fmin(x[0], x[1]) - tail(x[0] - x[1]), 2, 1, 1)
EXPRESSION(both_ends, fmin(x[0], x[1]) + fmax(x[0], x[1]), 2, 1, 1)
EXPRESSION(both_parts, fmin(0, x[0]) + fmax(0, x[0]), 1, 0)

int main() { return wrong_derivatives; }
