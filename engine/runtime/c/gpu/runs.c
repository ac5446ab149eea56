/* The routines on runs, for memory that may be a GPU's. Those on records with mixed members work on a
 * copy in the host's memory. */

#include "shadows/runs.h"
#include "abi/kernels.h"
#include "abi/kinds.h"
#include "base/heap.h"
#include "base/names.h"
#include "base/sizes.h"
#include "gpu/memory.h"
#include "gpu/queue.h"
#include "shadows/folds.h"

#include <stddef.h>
#include <stdlib.h>

enum { BLOCK = 256 };

static char *fetch(const char *address, size_t size) {
  if (!size || place_of(address) != DEVICE)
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

/* `name` is that of a kernel in `kernels/folds.c`. */
static void launch_fold(const char *name, char *to, char *from, size_t count) {
  static _Thread_local void *library;
  static _Thread_local int (*find)(void **kernel, void *library, const char *name);
  static _Thread_local int (*launch)(void *kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                     unsigned shared, void *stream, void **arguments, void **extra);
  if (!library) {
    int (*load)(void **library, const void *code, int *, void **, unsigned, int *, void **, unsigned) =
        driver_function("cuLibraryLoadData");
    expect_success(load(&library, KERNELS, NULL, NULL, 0, NULL, NULL, 0));
    find = driver_function("cuLibraryGetKernel"), launch = driver_function("cuLaunchKernel");
  }
  void *kernel, *arguments[] = {&to, &from, &count};
  begin_work();
  expect_success(find(&kernel, library, name)
                     ?: launch(kernel, (count + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL, arguments, NULL));
}

/* Returns whether the source's adjoints are an array on the device, and have been added to there. */
static _Bool fold_on_device(enum Kind kind, char *to, char *from, size_t length) {
  const size_t size = kind == SINGLE ? 4 : kind == DOUBLE ? 8 : 0;
  const _Bool are_apart = to + length <= from || from + length <= to;
  if (!size || !length || (length | (size_t)to | (size_t)from) % size || !are_apart || place_of(from) != DEVICE)
    return 0;
  char *const uploaded = place_of(to) == DEVICE ? NULL : new_scratch(length);
  if (uploaded)
    PUBLIC(gpu_copy)(uploaded, to, length), PUBLIC(gpu_fill)(to, 0, length);
  launch_fold(kind == SINGLE ? "fold_float" : "fold_double", uploaded ?: to, from, length / size);
  return free_scratch(uploaded), 1;
}

#define FOLD_ON_GPU(number)                                                                                            \
  ROLE(GpuRuns)                                                                                                        \
  NOINLINE void PUBLIC(gpu_fold_runs_##number)(char *to, char *from, size_t length, size_t period, size_t offset,      \
                                               size_t size, const char *message) {                                     \
    if (size == period && fold_on_device(number, to + offset, from + offset, beyond(length, offset)))                  \
      return;                                                                                                          \
    char *near_to = fetch(to, length), *near_from = fetch(from, length);                                               \
    PUBLIC(fold_runs_##number)(near_to, near_from, length, period, offset, size, message);                             \
    const _Bool is_cleared = near_to != to && size == period && !offset;                                               \
    PUBLIC(gpu_fill)(to, 0, is_cleared ? length : 0);                                                                  \
    give_back(near_to, to, is_cleared ? 0 : length);                                                                   \
    give_back(near_from, from, length);                                                                                \
  }

FOR_EACH_KIND(FOLD_ON_GPU)
