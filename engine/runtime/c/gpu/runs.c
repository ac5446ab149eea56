/* The routines on runs, for memory that may be a GPU's. Unless the runs are contiguous, they work on a copy in the
 * host's memory. */

#include "shadows/runs.h"
#include "abi/kinds.h"
#include "base/heap.h"
#include "base/names.h"
#include "base/sizes.h"
#include "gpu/memory.h"
#include "shadows/folds.h"

#include <stddef.h>
#include <stdlib.h>

/* The routines on runs work on a copy in the host's memory. */
static char *fetch(const char *address, size_t size) {
  if (!size || !is_on_gpu(address))
    return (char *)address;
  char *copy = checked(malloc(size));
  PUBLIC(gpu_copy)(copy, address, size);
  return copy;
}

static void give_back(char *copy, char *address, size_t size) {
  if (copy != address) {
    PUBLIC(gpu_copy)(address, copy, size);
    free(copy);
  }
}

ROLE(GpuRuns)
NOINLINE void PUBLIC(gpu_copy_runs)(char *to, char *from, size_t length, size_t period, size_t offset, size_t size) {
  if (size == period) {
    PUBLIC(gpu_copy)(to + offset, from + offset, beyond(length, offset));
    return;
  }
  char *near_to = fetch(to, length), *near_from = fetch(from, length);
  PUBLIC(copy_runs)(near_to, near_from, length, period, offset, size);
  give_back(near_from, from, 0);
  give_back(near_to, to, length);
}

ROLE(GpuRuns)
NOINLINE void PUBLIC(gpu_clear_runs)(char *to, size_t length, size_t period, size_t offset, size_t size) {
  if (size == period) {
    PUBLIC(gpu_fill)(to + offset, 0, beyond(length, offset));
    return;
  }
  char *near = fetch(to, length);
  PUBLIC(clear_runs)(near, length, period, offset, size);
  give_back(near, to, length);
}

#define FOLD_ON_GPU(number)                                                                                            \
  ROLE(GpuRuns)                                                                                                        \
  NOINLINE void PUBLIC(gpu_fold_runs_##number)(char *to, char *from, size_t length, size_t period, size_t offset,      \
                                               size_t size, const char *message) {                                     \
    char *near_to = fetch(to, length), *near_from = fetch(from, length);                                               \
    PUBLIC(fold_runs_##number)(near_to, near_from, length, period, offset, size, message);                             \
    give_back(near_to, to, length);                                                                                    \
    give_back(near_from, from, length);                                                                                \
  }

FOR_EACH_KIND(FOLD_ON_GPU)
