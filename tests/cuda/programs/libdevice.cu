#include "../check.cuh"

template <class Real> __device__ void functions(const Real *x, Real *y, int) {
  const Real a = x[0] * Real(0.5), b = Real(1.25) + a * x[1], c = x[2];
  Real sine, cosine, whole;
  int exponent;
  Real *out = y;
#define BOTH(name, ...) *out++ = sizeof(Real) == 8 ? name(__VA_ARGS__) : name##f(__VA_ARGS__);
  BOTH(sin, a) BOTH(cos, a) BOTH(tan, a) BOTH(asin, a) BOTH(acos, a) BOTH(atan, a) BOTH(atan2, a, b)
  BOTH(sinh, a) BOTH(cosh, a) BOTH(tanh, a) BOTH(asinh, a) BOTH(acosh, b + 1) BOTH(atanh, a)
  BOTH(exp, a) BOTH(exp2, a) BOTH(exp10, a) BOTH(expm1, a) BOTH(log, b) BOTH(log2, b) BOTH(log10, b) BOTH(log1p, a)
  BOTH(sqrt, b) BOTH(cbrt, b) BOTH(pow, b, c) BOTH(hypot, a, b) BOTH(erf, a) BOTH(erfc, a) BOTH(lgamma, b) BOTH(tgamma, b)
  BOTH(fabs, c) BOTH(fmax, a, c) BOTH(fmin, a, c) BOTH(fma, a, b, c) BOTH(ldexp, a, 2) BOTH(fdim, b, c) BOTH(j0, b)
  BOTH(rsqrt, b) BOTH(rcbrt, b) BOTH(rhypot, a, b) BOTH(norm3d, a, b, c) BOTH(rnorm3d, a, b, c)
  BOTH(norm4d, a, b, c, x[1]) BOTH(rnorm4d, a, b, c, x[1]) BOTH(sinpi, a) BOTH(cospi, a)
  BOTH(erfinv, a) BOTH(erfcinv, b / 2) BOTH(erfcx, a) BOTH(normcdf, a) BOTH(normcdfinv, b / 2)
  BOTH(cyl_bessel_i0, b) BOTH(cyl_bessel_i1, b)
  if constexpr (sizeof(Real) == 8) {
    sincos(a, &sine, &cosine);
    *out++ = __dmul_rn(a, b) + __drcp_rn(b) + __dsqrt_rn(b) + __fma_rn(a, b, c);
  } else {
    __sincosf(a, &sine, &cosine);
    *out++ = __expf(a) + __logf(b) + __powf(b, c) + __fdividef(a, b) + __fadd_rn(a, c) + __saturatef(a) + __saturatef(b + 1);
  }
  *out++ = sine * b + cosine;
  *out++ = modf(3 * b, &whole) + frexp(5 * b, &exponent);
}

int main() {
  check<functions<double>>(3, 55, 0, 1, 1);
  check<functions<float>, float>(3, 55, 0, 1, 1);
}
