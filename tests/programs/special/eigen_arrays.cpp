// Eigen's own mathematics on packets, at zero, at one and at whole numbers.
// flags: -I/usr/include/eigen3 -march=native
// levels: -O1
// shadows: auto
#define TOLERANCE 1e-6
#include "eigen.h"

#define ON_PACKETS(name, expression, ...)                                                         \
  static double on_##name(const double *x) {                                                      \
    const Array<double, 8, 1> a = Map<const Array<double, 8, 1>>(x);                              \
    return weighed((expression).eval());                                                          \
  }                                                                                               \
  CHECK_AT(on_##name, 8, __VA_ARGS__)

#define ANYWHERE 0, 1, -1, 2, 0.5, -3, 0, 1
#define POSITIVE 1, 2, 4, 0.5, 3, 1, 10, 0.7

ON_PACKETS(exp, a.exp() + a.expm1(), ANYWHERE)
ON_PACKETS(log, a.log() + a.log1p() + a.log2(), POSITIVE)
ON_PACKETS(roots, a.sqrt() + a.rsqrt() + a.inverse(), POSITIVE)
ON_PACKETS(power, a.pow(a) + a.pow(2.0), POSITIVE)
ON_PACKETS(trigonometry, a.sin() + a.cos() + a.tanh() + a.logistic(), ANYWHERE)
ON_PACKETS(softplus, a.max(0) + (-a.abs()).exp().log1p(), ANYWHERE)
ON_PACKETS(norms, a * (a.matrix().norm() + a.matrix().stableNorm()), ANYWHERE)

// Wide vectors have an allocator of Eigen's own.
static double resized(const double *x) {
  VectorXd v = Map<const VectorXd>(x, 8);
  v.conservativeResize(40);
  v.tail(32).setConstant(x[1] * x[2]);
  v.conservativeResize(11);
  return weighed(v.cwiseProduct(v).eval());
}
CHECK_AT(resized, 8, ANYWHERE)
