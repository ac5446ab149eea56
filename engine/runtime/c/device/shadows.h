/* Shadows that other threads may be touching. No atomic instruction works on a thread's own memory, which
 * a pointer of unknown origin may still lead to. */

#define FOR_KIND(number, Real)                                                                                         \
  INLINE void PUBLIC(accumulate_##number)(Real * shadow, Real term) {                                                  \
    if (__nvvm_isspacep_local(shadow))                                                                                 \
      *shadow += term;                                                                                                 \
    else                                                                                                               \
      __atomic_fetch_add(shadow, term, __ATOMIC_RELAXED);                                                              \
  }                                                                                                                    \
                                                                                                                       \
  INLINE Real PUBLIC(take_##number)(Real * shadow) {                                                                   \
    Real adjoint, zero = 0;                                                                                            \
    if (__nvvm_isspacep_local(shadow))                                                                                 \
      adjoint = *shadow, *shadow = 0;                                                                                  \
    else                                                                                                               \
      __atomic_exchange(shadow, &zero, &adjoint, __ATOMIC_RELAXED);                                                    \
    return adjoint;                                                                                                    \
  }                                                                                                                    \
                                                                                                                       \
  /* Where the two overlap, the order is the opposite of that in which `memmove` must copy. */                         \
  INLINE void PUBLIC(fold_runs_##number)(char *to, char *from, size_t length, size_t period, size_t offset,            \
                                         size_t size, UNUSED const char *message) {                                    \
    const size_t each = size / sizeof(Real), count = count_runs(length, period, offset) * each;                        \
    for (size_t step = 0; step < count; step++) {                                                                      \
      const size_t index = to < from && from < to + length ? count - 1 - step : step;                                  \
      const size_t at = offset + index / each * period + index % each * sizeof(Real);                                  \
      if (at + sizeof(Real) <= length)                                                                                 \
        PUBLIC(accumulate_##number)((Real *)(from + at), PUBLIC(take_##number)((Real *)(to + at)));                    \
    }                                                                                                                  \
  }

/* In the order of the engine's `FloatKind`. */
FOR_KIND(0, _Float16)
FOR_KIND(1, __bf16)
FOR_KIND(2, float)
FOR_KIND(3, double)

/* Neighbouring lanes with one address add up their terms first. It needs sm_70. */
#define BY_WARP(number, Real)                                                                                          \
  INLINE void PUBLIC(accumulate_by_warp_##number)(Real * shadow, Real term) {                                          \
    const unsigned peers = __nvvm_match_any_sync_i64(__nvvm_activemask(), (uintptr_t)shadow);                          \
    const unsigned width = __builtin_popcount(peers), first = __builtin_ctz(peers);                                    \
    const _Bool is_group = !(width & (width - 1)) && !(first & (width - 1)) &&                                         \
                           peers >> first == ~0u >> (WARP - width) && !__nvvm_isspacep_local(shadow);                  \
    term = sum_##Real(peers, term, is_group ? width : 1);                                                              \
    if (!is_group || own_lane() == first)                                                                              \
      PUBLIC(accumulate_##number)(shadow, term);                                                                       \
  }

BY_WARP(2, float)
BY_WARP(3, double)
