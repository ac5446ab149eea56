/* Models of HIP's barrier and shuffles, and of the functions of AMD's library that have two results. */

#include "base/exponents.h"
#include "base/guards.h"
#include "base/names.h"
#include "device/hardware.h"
#include "device/warp.h"

ROLE(Barrier)
NOINLINE void PUBLIC(block_barrier)(void) { wait_for_block(); }

void MODEL(_Z13__syncthreadsv)(void) { PUBLIC(block_barrier)(); }

/* A lane cannot wait for another, so those that have shuffled together must come back together by themselves. */
INLINE void PUBLIC(expect_lanes)(Lanes mask, const char *message) {
  PUBLIC(fail_if)(lanes_present(mask) != mask, message);
}

/* A distance beyond the wavefront leads to the lane itself. */
#define SHUFFLE(symbol, name, Real, farthest, is_distance)                                                             \
  Real MODEL(symbol)(Real value, int lane, int width) {                                                                \
    return PUBLIC(exchange_##name##_##Real)(lanes_present(0), value, is_distance && lane >= WARP ? 0 : lane,           \
                                            (WARP - width) << 8 | (farthest));                                         \
  }

#define OF_THREAD __attribute__((address_space(5)))

#define FOR_REAL(Real, letter, bits, S)                                                                                \
  SHUFFLE(_Z6__shfl##letter##ii, idx, Real, WARP - 1, 0)                                                               \
  SHUFFLE(_Z9__shfl_up##letter##ji, up, Real, 0, 1)                                                                    \
  SHUFFLE(_Z11__shfl_down##letter##ji, down, Real, WARP - 1, 1)                                                        \
  SHUFFLE(_Z10__shfl_xor##letter##ii, bfly, Real, WARP - 1, 1)                                                         \
                                                                                                                       \
  Real __ocml_sin_f##bits(Real), __ocml_cos_f##bits(Real), __ocml_sinpi_f##bits(Real), __ocml_cospi_f##bits(Real);     \
  int __ocml_ilogb_f##bits(Real);                                                                                      \
                                                                                                                       \
  Real MODEL(__ocml_sincos_f##bits)(Real x, OF_THREAD Real * cosine) {                                                 \
    return *cosine = __ocml_cos_f##bits(x), __ocml_sin_f##bits(x);                                                     \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(__ocml_sincospi_f##bits)(Real x, OF_THREAD Real * cosine) {                                               \
    return *cosine = __ocml_cospi_f##bits(x), __ocml_sinpi_f##bits(x);                                                 \
  }                                                                                                                    \
                                                                                                                       \
  Real MODEL(__ocml_modf_f##bits)(Real x, OF_THREAD Real * whole) {                                                    \
    *whole = __builtin_trunc##S(x);                                                                                    \
    return __builtin_isinf(x) ? 0 : x - *whole;                                                                        \
  }                                                                                                                    \
                                                                                                                       \
  MODEL_OF_FREXP(Real, frexp##S, __ocml_ilogb_f##bits, __builtin_ldexp##S)

FOR_REAL(float, f, 32, f)
FOR_REAL(double, d, 64, )
