/* Shuffles of whole floats, and their transposes. */

#include "device/warp.h"

#include <stdint.h>

enum { LAST = WARP - 1 };

/* The engine takes each of these routines for one operation. `variant` is the engine's name for the pattern. */
#define FOR_PATTERN(PATTERN, name, variant)                                                                            \
  ROLE(Exchange(Pattern::variant))                                                                                     \
  NOINLINE float PUBLIC(exchange_##name##_float)(Lanes mask, float value, int lane, int bounds) {                      \
    return __builtin_bit_cast(float, shuffle_int(PATTERN, mask, __builtin_bit_cast(int, value), lane, bounds));        \
  }                                                                                                                    \
                                                                                                                       \
  ROLE(Exchange(Pattern::variant))                                                                                     \
  NOINLINE double PUBLIC(exchange_##name##_double)(Lanes mask, double value, int lane, int bounds) {                   \
    const uint64_t bits = __builtin_bit_cast(uint64_t, value);                                                         \
    const uint64_t low = (unsigned)shuffle_int(PATTERN, mask, bits, lane, bounds);                                     \
    const uint64_t high = (unsigned)shuffle_int(PATTERN, mask, bits >> 32, lane, bounds);                              \
    return __builtin_bit_cast(double, high << 32 | low);                                                               \
  }

FOR_PATTERN(INDEX, idx, Index)
FOR_PATTERN(UP, up, Up)
FOR_PATTERN(DOWN, down, Down)
FOR_PATTERN(BUTTERFLY, bfly, Butterfly)

#define COLLECT(PATTERN, name, Real)                                                                                   \
  INLINE Real PUBLIC(collect_##name##_##Real)(Lanes mask, Real adjoint, int lane, int bounds, _Bool is_uniform) {      \
    return collect_##Real(PATTERN, mask, adjoint, lane, bounds, is_uniform);                                           \
  }

#define FOR_REAL(Real)                                                                                                 \
  INLINE Real sum_##Real(Lanes mask, Real term, unsigned width) {                                                      \
    _Pragma("unroll") for (unsigned step = 1; step < WARP; step *= 2) if (step < width) term +=                        \
        PUBLIC(exchange_bfly_##Real)(mask, term, step, LAST);                                                          \
    return term;                                                                                                       \
  }                                                                                                                    \
                                                                                                                       \
  /* Gives each lane the sum of the adjoints of those that have read from it. Lanes that the mask names may have       \
   * left the kernel. */                                                                                               \
  static INLINE Real collect_##Real(enum Pattern pattern, Lanes mask, Real adjoint, int lane, int bounds,              \
                                    _Bool is_uniform) {                                                                \
    const unsigned own = own_lane(), source = source_of(pattern, own, lane, bounds);                                   \
    const Lanes present = lanes_present(mask);                                                                         \
    const unsigned step = lane & LAST;                                                                                 \
    if (is_uniform && pattern != INDEX) {                                                                              \
      const unsigned reader = pattern == UP ? own + step : pattern == DOWN ? own - step : own ^ step;                  \
      const Real theirs = PUBLIC(exchange_idx_##Real)(mask, adjoint, reader, LAST);                                    \
      const _Bool has_read =                                                                                           \
          reader < WARP && step && present >> reader & 1 && source_of(pattern, reader, lane, bounds) == own;           \
      return (source == own ? adjoint : 0) + (has_read ? theirs : 0);                                                  \
    }                                                                                                                  \
    if (is_uniform && !~present && (bounds & LAST) == LAST) {                                                          \
      const Real sum = sum_##Real(mask, adjoint, WARP - (bounds >> 8 & LAST));                                         \
      return source == own ? sum : 0;                                                                                  \
    }                                                                                                                  \
    Real sum = 0;                                                                                                      \
    for (Lanes left = present; left; left &= left - 1) {                                                               \
      const Real theirs = PUBLIC(exchange_idx_##Real)(mask, adjoint, __builtin_ctzg(left), LAST);                      \
      sum += (unsigned)shuffle_int(INDEX, mask, source, __builtin_ctzg(left), LAST) == own ? theirs : 0;               \
    }                                                                                                                  \
    return sum;                                                                                                        \
  }                                                                                                                    \
                                                                                                                       \
  COLLECT(INDEX, idx, Real)                                                                                            \
  COLLECT(UP, up, Real)                                                                                                \
  COLLECT(DOWN, down, Real)                                                                                            \
  COLLECT(BUTTERFLY, bfly, Real)

FOR_REAL(float)
FOR_REAL(double)
