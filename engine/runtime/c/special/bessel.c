/* Bessel's functions of any real order, for the rows of the rule table.
 *
 * All come from K of an order below one half, at a real or an imaginary argument, by recurrences and Wronskians. */

#include "special/bessel.h"

#include <complex.h>
#include <float.h>
#include <math.h>

typedef long double Wide;
typedef long double complex Complex;
#define Z(real, imaginary) __builtin_complex((Wide)(real), (Wide)(imaginary))

typedef struct {
  Complex own, next;
} Neighbours;

/* The sum over k of (sign x^2 / 4)^k / (k! (order + k)!), times (x / 2)^order. It gives J or I near zero. */
static Wide power_series(Wide order, Wide x, int sign) {
  Wide term = order == 0 ? 1 : powl(x / 2, order) / tgammal(order + 1), sum = term;
  for (int k = 1; x != 0 && (k < 2 - order || fabsl(term) > LDBL_EPSILON * fabsl(sum)); k++)
    sum += term *= sign * x * x / (4 * k * (order + k));
  return sum;
}

/* Temme's backward recurrence, for e^z K(z). */
static Neighbours by_recurrence(Wide order, Complex z) {
  Complex ratio = 0, sum = 1;
  for (int k = fabsl(order) == 0.5 ? 0 : 12 + 500 / cabsl(z); k > 0; k--) {
    ratio = ((k - 0.5L) * (k - 0.5L) - order * order) / k / (2 * (z + k) - (k + 1) * ratio);
    sum = 1 + ratio * sum;
  }
  const Complex own = csqrtl(M_PIl / (2 * z)) / sum;
  return (Neighbours){own, own * (order + 0.5L + z - ratio) / z};
}

/* The integral of exp(order w - z cosh w) / 2 by trapezoids, along a path on which it falls off at both ends. */
static Neighbours by_integral(Wide order, Complex z) {
  const Wide step = 1.0L / 16, bend = -cargl(z);
  Neighbours sum = {0, 0};
  for (int count = logl(120 / cabsl(z)) / step + 8, k = -count; k <= count; k++) {
    const Wide height = tanhl(k * step);
    const Complex w = Z(k * step, bend * height), growth = cexpl(w);
    const Complex term = cexpl(order * w + z * (1 - (growth + 1 / growth) / 2)) * Z(1, bend * (1 - height * height));
    sum.own += term * step / 2, sum.next += term * growth * step / 2;
  }
  return sum;
}

/* For K of order zero, whose neighbour follows from the Wronskian. */
static Neighbours by_logarithm(Wide x) {
  Wide term = 1, weight = -logl(x / 2) - 0.577215664901532860606512L, sum = weight;
  for (int k = 1; term > LDBL_EPSILON; k++)
    sum += (term *= x * x / (4 * k * k)) * (weight += 1.0L / k);
  return (Neighbours){expl(x) * sum, expl(x) * (1 / x - power_series(1, x, 1) * sum) / power_series(0, x, 1)};
}

/* e^z K(z), for an order that is not negative and for the next. */
static Neighbours scaled_k(Wide order, Complex z) {
  const Wide steps = ceill(order - 0.5L), start = order - steps;
  Neighbours k = start == 0 && cimagl(z) == 0 && creall(z) < 2 ? by_logarithm(creall(z))
                 : fabsl(start) == 0.5 || cabsl(z) > 0.5       ? by_recurrence(start, z)
                                                               : by_integral(start, z);
  for (Wide step = 1; step <= steps; step++)
    k = (Neighbours){k.next, k.own + 2 * (start + step) / z * k.next};
  return k;
}

/* The ratio of the next order's I or J to this order's, by a continued fraction. */
static Wide ratio_of_neighbours(Wide order, Wide x, int sign) {
  Wide ratio = 0;
  for (Wide k = 30 + ceill(10 * sqrtl(x)); k > 0; k--)
    ratio = 1 / (2 * (order + k) / x + sign * ratio);
  return ratio;
}

static Complex half_turns(Wide count) {
  const Wide quarters = roundl(2 * count), rest = M_PIl * (count - quarters / 2);
  const Complex powers[] = {1, Z(0, 1), -1, Z(0, -1)};
  return powers[(long)quarters & 3] * Z(cosl(rest), sinl(rest));
}

/* J + iY. Beyond the turning point J is lost beside Y, and comes from the Wronskian. */
static Complex hankel(Wide order, Wide x) {
  const Wide size = fabsl(order);
  const Neighbours k = scaled_k(size, Z(0, -x));
  const Complex factor = 2 / M_PIl * Z(cosl(x), sinl(x)) * half_turns(-(size + 1) / 2), own = factor * k.own;
  const Wide y = cimagl(own), next_y = -creall(factor * k.next);
  const Wide j = size < x ? creall(own) : 2 / (M_PIl * x * (ratio_of_neighbours(size, x, -1) * y - next_y));
  return order < 0 ? half_turns(size) * Z(j, y) : Z(j, y);
}

static _Bool is_whole(Wide order) { return order == roundl(order) && fabsl(order) < 1e9; }

static Wide bessel_j(Wide order, Wide x) {
  return is_whole(order) ? jnl(order, x) : x < 4 ? power_series(order, x, -1) : creall(hankel(order, x));
}

static Wide bessel_y(Wide order, Wide x) {
  return is_whole(order) ? ynl(order, x) : x > 0 ? cimagl(hankel(order, x)) : -INFINITY;
}

static Wide scaled_bessel_k(Wide order, Wide x) { return x > 0 ? creall(scaled_k(fabsl(order), x).own) : INFINITY; }

static Wide bessel_k(Wide order, Wide x) { return scaled_bessel_k(order, x) * expl(-x); }

/* The scale is exp(-|x|). */
static Wide scaled_bessel_i(Wide order, Wide x) {
  if (fabsl(x) < 25)
    return power_series(is_whole(order) ? fabsl(order) : order, x, 1) * expl(-fabsl(x));
  if (x < 0)
    return creall(half_turns(order)) * scaled_bessel_i(order, -x);
  const Neighbours k = scaled_k(fabsl(order), x);
  const Wide i = 1 / (x * creall(k.next + ratio_of_neighbours(fabsl(order), x, 1) * k.own));
  return order < 0 ? i - 2 / M_PIl * cimagl(half_turns(order)) * creall(k.own) * expl(-2 * x) : i;
}

static Wide bessel_i(Wide order, Wide x) { return scaled_bessel_i(order, x) * expl(fabsl(x)); }

/* A derivative by the order, from the polynomial through values at the orders around. Each function is entire in its
 * order, so in extended precision the first is good to about 14 digits. */
static Wide by_order(Wide (*function)(Wide, Wide), int derivative, Wide order, Wide x) {
  enum { REACH = 6, POINTS = 2 * REACH + 1 };
  if (derivative == 0 || !isfinite(order + x) || x <= 0)
    return derivative == 0 && isfinite(order + x) ? function(order, x) : x <= 0 ? 0 : NAN;
  const Wide step = exp2l(-4 - ceill(log2l(2 + logl(1 + (2 + 2 * fabsl(order)) / x))));
  Wide differences[POINTS], coefficients[POINTS + 1] = {0};
  for (int at = 0; at < POINTS; at++)
    differences[at] = function(order + (at - REACH) * step, x);
  for (int level = 1; level < POINTS; level++)
    for (int at = POINTS - 1; at >= level; at--)
      differences[at] = (differences[at] - differences[at - 1]) / level;
  for (int at = POINTS - 1; at >= 0; at--)
    for (int power = POINTS - 1; power >= 0; power--)
      coefficients[power] = (power ? coefficients[power - 1] : differences[at]) - (at - REACH) * coefficients[power];
  return derivative < POINTS ? coefficients[derivative] * tgammal(derivative + 1) / powl(step, derivative) : NAN;
}

/* `of_whole_order` is libm's quicker function for doubles, if there is one. */
#define ROW(name, of_whole_order)                                                                                      \
  NOINLINE PURE Wide PUBLIC(name##l)(int derivative, Wide order, Wide x) {                                             \
    return by_order(name, derivative, order, x);                                                                       \
  }                                                                                                                    \
  NOINLINE PURE double PUBLIC(name)(int derivative, double order, double x) {                                          \
    double (*const quick)(int, double) = of_whole_order;                                                               \
    return quick && !derivative && fabs(order) < 1e9 && order == (int)order ? quick(order, x)                          \
                                                                            : PUBLIC(name##l)(derivative, order, x);   \
  }

ROW(bessel_j, jn)
ROW(bessel_y, yn)
ROW(bessel_i, 0)
ROW(bessel_k, 0)
ROW(scaled_bessel_i, 0)
ROW(scaled_bessel_k, 0)
