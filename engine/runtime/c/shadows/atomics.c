/* Additions to shadows that other threads add to as well. Each is atomic, or under a lock where the kind has no
 * atomic addition. */

#include "shadows/atomics.h"

#include "base/locks.h"
#include "base/sizes.h"
#include "shadows/floats.h"

#include <stddef.h>
#include <string.h>

INLINE void add_atomically(enum Kind kind, void *to, const void *from) {
  if (kind == SINGLE) {
    __atomic_fetch_add((float *)to, *(const float *)from, __ATOMIC_RELAXED);
  } else if (kind == DOUBLE) {
    __atomic_fetch_add((double *)to, *(const double *)from, __ATOMIC_RELAXED);
  } else {
    take_lock(&LOCKS.adjoints);
    add_float(kind, to, from);
    release_lock(&LOCKS.adjoints);
  }
}

static INLINE void fold_shared(enum Kind kind, char *to, char *from, size_t length, size_t period, size_t offset,
                               size_t size) {
  const size_t stride = float_stride[kind];
  if (size == period)
    period = size = stride;
  const size_t within = size / stride, count = count_runs(length, period, offset) * within;
  for (size_t step = 0; step < count; step++) {
    const size_t number = to > from ? step : count - 1 - step;
    const size_t at = offset + number / within * period + number % within * stride;
    _Alignas(16) unsigned char adjoint[16];
    if (at + stride > length || is_zero(to + at, stride))
      continue;
    memcpy(adjoint, to + at, stride);
    memset(to + at, 0, stride);
    add_atomically(kind, from + at, adjoint);
  }
}

#define SHARED(number)                                                                                                 \
  INLINE void PUBLIC(add_shared_##number)(void *to, const void *from) { add_atomically(number, to, from); }            \
  void PUBLIC(fold_shared_##number)(char *to, char *from, size_t length, size_t period, size_t offset, size_t size,    \
                                    UNUSED const char *message) {                                                      \
    fold_shared(number, to, from, length, period, offset, size);                                                       \
  }

FOR_EACH_KIND(SHARED)
