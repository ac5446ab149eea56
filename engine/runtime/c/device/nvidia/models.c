/* Models of libdevice's functions that have two results, and of CUDA's shuffles of doubles. */

#include "base/exponents.h"
#include "base/names.h"
#include "device/warp.h"

#define TWO_RESULTS(Real, S)                                                                                           \
  Real __nv_sin##S(Real), __nv_cos##S(Real), __nv_sinpi##S(Real), __nv_cospi##S(Real), __nv_trunc##S(Real),            \
      __nv_ldexp##S(Real, int);                                                                                        \
  int __nv_ilogb##S(Real);                                                                                             \
                                                                                                                       \
  void MODEL(__nv_sincos##S)(Real x, Real * sine, Real * cosine) { *sine = __nv_sin##S(x), *cosine = __nv_cos##S(x); } \
                                                                                                                       \
  void MODEL(__nv_sincospi##S)(Real x, Real * sine, Real * cosine) {                                                   \
    *sine = __nv_sinpi##S(x), *cosine = __nv_cospi##S(x);                                                              \
  }                                                                                                                    \
                                                                                                                       \
  MODEL_OF_FREXP(Real, __nv_frexp##S, __nv_ilogb##S, __nv_ldexp##S)                                                    \
                                                                                                                       \
  Real MODEL(__nv_modf##S)(Real x, Real * whole) {                                                                     \
    *whole = __nv_trunc##S(x);                                                                                         \
    return __builtin_isinf(x) ? 0 : x - *whole;                                                                        \
  }

TWO_RESULTS(float, f)
TWO_RESULTS(double, )

float __nv_fast_sinf(float), __nv_fast_cosf(float);

void MODEL(__nv_fast_sincosf)(float x, float *sine, float *cosine) {
  *sine = __nv_fast_sinf(x), *cosine = __nv_fast_cosf(x);
}

/* Clang's headers shuffle a double as two integers, whose adjoints could not be added. */
#define SHUFFLE_MODEL(symbol, name, farthest)                                                                          \
  double MODEL(symbol)(unsigned mask, double value, int lane, int width) {                                             \
    return PUBLIC(exchange_##name##_double)(mask, value, lane, (WARP - width) << 8 | farthest);                        \
  }

SHUFFLE_MODEL(_Z11__shfl_syncjdii, idx, 31)
SHUFFLE_MODEL(_Z14__shfl_up_syncjdji, up, 0)
SHUFFLE_MODEL(_Z16__shfl_down_syncjdji, down, 31)
SHUFFLE_MODEL(_Z15__shfl_xor_syncjdii, bfly, 31)
