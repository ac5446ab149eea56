/* The transposes of copies: the destination's adjoints are added to the source's, and then cleared.
 *
 * The two may overlap. If a copy ends within a float whose adjoint is not zero, the program stops with the message. */

#include "shadows/folds.h"

#include "base/fail.h"
#include "base/sizes.h"
#include "shadows/floats.h"

static INLINE void fold_one(enum Kind kind, char *to, char *from) {
  unsigned char adjoint[16];
  __builtin_memcpy(adjoint, to, float_stride[kind]);
  __builtin_memset(to, 0, float_stride[kind]);
  add_float(kind, from, adjoint);
}

static INLINE void fold_apart(enum Kind kind, char *restrict to, char *restrict from, size_t count) {
  for (size_t index = 0; index < count; index++)
    fold_one(kind, to + index * float_stride[kind], from + index * float_stride[kind]);
}

/* Where the two overlap, the order is the opposite of that in which `memmove` must copy. */
static INLINE void fold_run(enum Kind kind, char *to, char *from, size_t size, const char *message) {
  const size_t stride = float_stride[kind], count = size / stride;
  if (UNLIKELY(size % stride && !is_zero(to + count * stride, size % stride)))
    fail(message);
  if (to + size <= from || from + size <= to) {
    fold_apart(kind, to, from, count);
    return;
  }
  for (size_t step = 0; step < count; step++) {
    const size_t at = stride * (to > from ? step : count - 1 - step);
    fold_one(kind, to + at, from + at);
  }
}

static INLINE void fold_runs(enum Kind kind, char *to, char *from, size_t length, size_t period, size_t offset,
                             size_t size, const char *message) {
  if (size == period) {
    fold_run(kind, to + offset, from + offset, beyond(length, offset), message);
    return;
  }
  const size_t count = count_runs(length, period, offset);
  for (size_t step = 0; step < count; step++) {
    const size_t at = offset + period * (to > from ? step : count - 1 - step);
    fold_run(kind, to + at, from + at, least(size, length - at), message);
  }
}

/* A routine for each kind, so that a program links the arithmetic of only those that it uses. */
#define FOLD_RUNS(number)                                                                                              \
  INLINE void PUBLIC(fold_runs_##number)(char *to, char *from, size_t length, size_t period, size_t offset,            \
                                         size_t size, const char *message) {                                           \
    fold_runs(number, to, from, length, period, offset, size, message);                                                \
  }

FOR_EACH_KIND(FOLD_RUNS)
