/* Adds to and takes from shadows that a GPU's other threads may be touching. No atomic instruction works on a
 * thread's local memory, and a pointer of unknown origin may point there, so each routine tests for that. */

#include "abi/kinds.h"
#include "base/names.h"
#include "base/sizes.h"
#include "device/warp.h"

#include <stddef.h>
#include <stdint.h>

#define FOR_KIND(number, Real)                                                                                         \
  INLINE void OF_KIND(accumulate, number)(Real * shadow, Real term) {                                                  \
    if (__nvvm_isspacep_local(shadow))                                                                                 \
      *shadow += term;                                                                                                 \
    else                                                                                                               \
      __atomic_fetch_add(shadow, term, __ATOMIC_RELAXED);                                                              \
  }                                                                                                                    \
                                                                                                                       \
  INLINE Real OF_KIND(take, number)(Real * shadow) {                                                                   \
    Real adjoint, zero = 0;                                                                                            \
    if (__nvvm_isspacep_local(shadow))                                                                                 \
      adjoint = *shadow, *shadow = 0;                                                                                  \
    else                                                                                                               \
      __atomic_exchange(shadow, &zero, &adjoint, __ATOMIC_RELAXED);                                                    \
    return adjoint;                                                                                                    \
  }                                                                                                                    \
                                                                                                                       \
  /* Where the two overlap, the order is the opposite of that in which `memmove` must copy. */                         \
  INLINE void OF_KIND(fold_runs, number)(char *to, char *from, size_t length, size_t period, size_t offset,            \
                                         size_t size, UNUSED const char *message) {                                    \
    const size_t each = size / sizeof(Real), count = count_runs(length, period, offset) * each;                        \
    for (size_t step = 0; step < count; step++) {                                                                      \
      const size_t index = to < from && from < to + length ? count - 1 - step : step;                                  \
      const size_t at = offset + index / each * period + index % each * sizeof(Real);                                  \
      if (at + sizeof(Real) <= length)                                                                                 \
        OF_KIND(accumulate, number)((Real *)(from + at), OF_KIND(take, number)((Real *)(to + at)));                    \
    }                                                                                                                  \
  }

FOR_KIND(HALF_NUMBER, _Float16)
FOR_KIND(BFLOAT_NUMBER, __bf16)
FOR_KIND(SINGLE_NUMBER, float)
FOR_KIND(DOUBLE_NUMBER, double)

/* Neighbouring lanes with one address add up their terms first. It needs sm_70. */
#define BY_WARP(number, Real)                                                                                          \
  INLINE void OF_KIND(accumulate_by_warp, number)(Real * shadow, Real term) {                                          \
    const unsigned peers = __nvvm_match_any_sync_i64(__nvvm_activemask(), (uintptr_t)shadow);                          \
    const unsigned width = __builtin_popcount(peers), first = __builtin_ctz(peers);                                    \
    const _Bool is_group = !(width & (width - 1)) && !(first & (width - 1)) &&                                         \
                           peers >> first == ~0u >> (WARP - width) && !__nvvm_isspacep_local(shadow);                  \
    term = sum_##Real(peers, term, is_group ? width : 1);                                                              \
    if (!is_group || own_lane() == first)                                                                              \
      OF_KIND(accumulate, number)(shadow, term);                                                                       \
  }

BY_WARP(SINGLE_NUMBER, float)
BY_WARP(DOUBLE_NUMBER, double)
