/* Shuffles of whole floats, and their transposes. As in PTX, `bounds` holds a mask for the lanes' segment above its
 * eighth bit, and below that the farthest lane that may be read. */

#include "device/warp.h"

#include <stdint.h>

enum Pattern { INDEX, UP, DOWN, BUTTERFLY };

static INLINE int shuffle_int(enum Pattern pattern, unsigned mask, int value, int lane, int bounds) {
  switch (pattern) {
  case INDEX:
    return __nvvm_shfl_sync_idx_i32(mask, value, lane, bounds);
  case UP:
    return __nvvm_shfl_sync_up_i32(mask, value, lane, bounds);
  case DOWN:
    return __nvvm_shfl_sync_down_i32(mask, value, lane, bounds);
  case BUTTERFLY:
    return __nvvm_shfl_sync_bfly_i32(mask, value, lane, bounds);
  }
}

/* The lane from which `reader` reads. */
static INLINE unsigned source_of(enum Pattern pattern, int reader, int lane, int bounds) {
  const int segment = bounds >> 8 & 31, step = lane & 31, farthest = (reader & segment) | (bounds & 31 & ~segment);
  const int wanted = pattern == INDEX  ? (reader & segment) | (step & ~segment)
                     : pattern == UP   ? reader - step
                     : pattern == DOWN ? reader + step
                                       : reader ^ step;
  return (pattern == UP ? wanted >= farthest : wanted <= farthest) ? wanted : reader;
}

/* The engine takes each of these routines for one operation. `variant` is the engine's name for the pattern. */
#define FOR_PATTERN(PATTERN, name, variant)                                                                            \
  ROLE(Exchange(Pattern::variant))                                                                                     \
  NOINLINE float PUBLIC(exchange_##name##_float)(unsigned mask, float value, int lane, int bounds) {                   \
    return __builtin_bit_cast(float, shuffle_int(PATTERN, mask, __builtin_bit_cast(int, value), lane, bounds));        \
  }                                                                                                                    \
                                                                                                                       \
  ROLE(Exchange(Pattern::variant))                                                                                     \
  NOINLINE double PUBLIC(exchange_##name##_double)(unsigned mask, double value, int lane, int bounds) {                \
    const uint64_t bits = __builtin_bit_cast(uint64_t, value);                                                         \
    const uint64_t low = (unsigned)shuffle_int(PATTERN, mask, bits, lane, bounds);                                     \
    const uint64_t high = (unsigned)shuffle_int(PATTERN, mask, bits >> 32, lane, bounds);                              \
    return __builtin_bit_cast(double, high << 32 | low);                                                               \
  }

FOR_PATTERN(INDEX, idx, Index)
FOR_PATTERN(UP, up, Up)
FOR_PATTERN(DOWN, down, Down)
FOR_PATTERN(BUTTERFLY, bfly, Butterfly)

/* Clang's headers shuffle a double as two integers, whose adjoints could not be added. */
#define SHUFFLE_MODEL(symbol, name, farthest)                                                                          \
  double MODEL(symbol)(unsigned mask, double value, int lane, int width) {                                             \
    return PUBLIC(exchange_##name##_double)(mask, value, lane, (WARP - width) << 8 | farthest);                        \
  }

SHUFFLE_MODEL(_Z11__shfl_syncjdii, idx, 31)
SHUFFLE_MODEL(_Z14__shfl_up_syncjdji, up, 0)
SHUFFLE_MODEL(_Z16__shfl_down_syncjdji, down, 31)
SHUFFLE_MODEL(_Z15__shfl_xor_syncjdii, bfly, 31)

#define COLLECT(PATTERN, name, Real)                                                                                   \
  INLINE Real PUBLIC(collect_##name##_##Real)(unsigned mask, Real adjoint, int lane, int bounds, _Bool is_uniform) {   \
    return collect_##Real(PATTERN, mask, adjoint, lane, bounds, is_uniform);                                           \
  }

#define FOR_REAL(Real)                                                                                                 \
  INLINE Real sum_##Real(unsigned mask, Real term, unsigned width) {                                                   \
    _Pragma("unroll") for (unsigned step = 1; step < WARP; step *= 2) if (step < width) term +=                        \
        PUBLIC(exchange_bfly_##Real)(mask, term, step, 31);                                                            \
    return term;                                                                                                       \
  }                                                                                                                    \
                                                                                                                       \
  /* Gives each lane the sum of the adjoints of those that have read from it. Lanes that the mask names may have       \
   * left the kernel. */                                                                                               \
  static INLINE Real collect_##Real(enum Pattern pattern, unsigned mask, Real adjoint, int lane, int bounds,           \
                                    _Bool is_uniform) {                                                                \
    const unsigned own = own_lane(), source = source_of(pattern, own, lane, bounds);                                   \
    const unsigned present = __nvvm_vote_ballot_sync(mask, 1), step = lane & 31;                                       \
    if (is_uniform && pattern != INDEX) {                                                                              \
      const unsigned reader = pattern == UP ? own + step : pattern == DOWN ? own - step : own ^ step;                  \
      const Real theirs = PUBLIC(exchange_idx_##Real)(mask, adjoint, reader, 31);                                      \
      const _Bool has_read =                                                                                           \
          reader < WARP && step && present >> reader & 1 && source_of(pattern, reader, lane, bounds) == own;           \
      return (source == own ? adjoint : 0) + (has_read ? theirs : 0);                                                  \
    }                                                                                                                  \
    if (is_uniform && present == ~0u && (bounds & 31) == 31) {                                                         \
      const Real sum = sum_##Real(mask, adjoint, WARP - (bounds >> 8 & 31));                                           \
      return source == own ? sum : 0;                                                                                  \
    }                                                                                                                  \
    Real sum = 0;                                                                                                      \
    for (unsigned left = present; left; left &= left - 1) {                                                            \
      const Real theirs = PUBLIC(exchange_idx_##Real)(mask, adjoint, __builtin_ctz(left), 31);                         \
      sum += (unsigned)shuffle_int(INDEX, mask, source, __builtin_ctz(left), 31) == own ? theirs : 0;                  \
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
