/* Copies and clears runs, on CPUs and GPUs.
 *
 * A run is the same stretch of each record in an array: `size` bytes at `offset` of every `period`, for `length`
 * bytes in all. No other byte is touched. The last three are constants, so these routines fold to simple loops. */

#include "shadows/runs.h"

#include "base/sizes.h"

INLINE void PUBLIC(copy_runs)(char *to, const char *from, size_t length, size_t period, size_t offset, size_t size) {
  if (size == period) {
    __builtin_memmove(to + offset, from + offset, beyond(length, offset));
    return;
  }
  const size_t count = count_runs(length, period, offset);
  for (size_t step = 0; step < count; step++) {
    const size_t at = offset + period * (to > from ? count - 1 - step : step);
    __builtin_memmove(to + at, from + at, least(size, length - at));
  }
}

INLINE void PUBLIC(clear_runs)(char *to, size_t length, size_t period, size_t offset, size_t size) {
  if (size == period) {
    __builtin_memset(to + offset, 0, beyond(length, offset));
    return;
  }
  for (size_t at = offset; at < length; at += period)
    __builtin_memset(to + at, 0, least(size, length - at));
}
