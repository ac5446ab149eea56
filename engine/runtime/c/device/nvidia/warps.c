/* What needs lanes that can wait for each other, or compare their values. */

#include "abi/kinds.h"
#include "abi/threads.h"
#include "base/context.h"
#include "base/names.h"
#include "device/hardware.h"
#include "device/warp.h"

void PUBLIC(barrier)(Context *context, uint64_t members);

/* For threads that may come from different places in the code. */
INLINE void PUBLIC(loose_barrier)(Context *context, uint64_t members) {
  if (members == WHOLE_BLOCK)
    __nvvm_barrier_sync(0), context->met = members;
  else
    PUBLIC(barrier)(context, members);
}

/* Neighbouring lanes with one address add up their terms first. It needs sm_70. */
#define BY_WARP(number, Real)                                                                                          \
  void OF_KIND(accumulate, number)(Real * shadow, Real term);                                                          \
                                                                                                                       \
  INLINE void OF_KIND(accumulate_by_warp, number)(Real * shadow, Real term) {                                          \
    const unsigned peers = __nvvm_match_any_sync_i64(__nvvm_activemask(), (uintptr_t)shadow);                          \
    const unsigned width = __builtin_popcount(peers), first = __builtin_ctz(peers);                                    \
    const _Bool is_group = !(width & (width - 1)) && !(first & (width - 1)) &&                                         \
                           peers >> first == ~0u >> (WARP - width) && !is_threads_own(shadow);                         \
    term = sum_##Real(peers, term, is_group ? width : 1);                                                              \
    if (!is_group || own_lane() == first)                                                                              \
      OF_KIND(accumulate, number)(shadow, term);                                                                       \
  }

BY_WARP(SINGLE_NUMBER, float)
BY_WARP(DOUBLE_NUMBER, double)
