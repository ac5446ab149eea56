/* Adds to and takes from shadows that a GPU's other threads may be touching. No atomic instruction works on a
 * thread's local memory, and a pointer of unknown origin may point there, so each routine tests for that. */

#include "abi/kinds.h"
#include "base/names.h"
#include "base/sizes.h"
#include "device/hardware.h"

#include <stddef.h>
#include <stdint.h>

/* Only the device's own threads meet at a shadow. NVIDIA's atomics assume that unless they are told otherwise. */
#ifdef __AMDGCN__
#define SCOPE __MEMORY_SCOPE_DEVICE
#else
#define SCOPE __MEMORY_SCOPE_SYSTEM
#endif

#define FOR_KIND(number, Real)                                                                                         \
  INLINE void OF_KIND(accumulate, number)(Real * shadow, Real term) {                                                  \
    if (is_threads_own(shadow))                                                                                        \
      *shadow += term;                                                                                                 \
    else                                                                                                               \
      __scoped_atomic_fetch_add(shadow, term, __ATOMIC_RELAXED, SCOPE);                                                \
  }                                                                                                                    \
                                                                                                                       \
  INLINE Real OF_KIND(take, number)(Real * shadow) {                                                                   \
    Real adjoint, zero = 0;                                                                                            \
    if (is_threads_own(shadow))                                                                                        \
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
