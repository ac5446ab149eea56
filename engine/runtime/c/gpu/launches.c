/* Launches kernels and their derivatives. A gradient runs its kernel again, on the memory that `uses.c` has kept.
 *
 * A kernel's derivative takes two *blocks* in device memory: the kernel's arguments, each in a slot of its own, and
 * their shadows. A last slot is for the address of a log. A *layout* has a letter for each byte of each argument, and a
 * semicolon after each argument. The letters `p`, `f` and `d` stand where a pointer, a float and a double start.
 *
 * All threads add to the adjoint of a float in the block of shadows. So a gradient gets several copies of that block.
 */

#include "abi/kinds.h"
#include "abi/sizes.h"
#include "base/fail.h"
#include "base/heap.h"
#include "base/names.h"
#include "gpu/cuda.h"
#include "gpu/limits.h"
#include "gpu/memory.h"
#include "gpu/queue.h"
#include "gpu/uses.h"
#include "shadows/floats.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Fitted derivative;
  Extent grid, block;
  size_t shared;
  /* The size of each block. `letters` and `places` have an entry for each of its bytes, padding included. */
  size_t size;
  char *primals, *shadows, *letters;
  /* For each byte, where its shadow is on the host, if it has one. */
  char **places;
  Use *uses;
  char *log;
  /* The host can reach memory that the kernel is given. */
  _Bool is_mapped;
} Launch;

static Launch *describe(const void *derivative, Extent grid, Extent block, size_t shared, const Needs *needs,
                        const char *layout, void **arguments, void **shadows) {
  size_t size = KERNEL_SLOT;
  for (const char *letter = layout; *letter; letter++)
    size = *letter == ';' ? (size + KERNEL_SLOT - 1) / KERNEL_SLOT * KERNEL_SLOT : size + 1;
  Launch *launch = checked(calloc(1, sizeof *launch + size * (sizeof(char *) + 3)));
  char **const places = (char **)(launch + 1), *const bytes = (char *)(places + size);
  const Fitted fitted = PUBLIC(fit_launch)(derivative, block, shared, needs);
  *launch = (Launch){fitted, grid, block, shared, size, bytes, bytes + size, bytes + 2 * size, places, NULL, NULL, 0};
  for (size_t slot = 0, length; *layout; layout += length + 1, arguments++, shadows++) {
    length = strcspn(layout, ";");
    memcpy(launch->primals + slot, *arguments, length);
    memcpy(launch->letters + slot, layout, length);
    for (size_t at = 0; *shadows != *arguments && at < length; at++)
      places[slot + at] = (char *)*shadows + at;
    slot += (length + KERNEL_SLOT - 1) / KERNEL_SLOT * KERNEL_SLOT;
  }
  return launch;
}

static size_t size_of_letter(char letter) { return letter == 'f' ? 4 : letter == 'd' || letter == 'p' ? 8 : 0; }

static size_t count_of(Extent extent) { return (size_t)extent.x * extent.y * extent.z; }

/* CUDA answers such a launch with an error, which programs ignore. */
static _Bool is_empty(const Launch *launch) { return !count_of(launch->grid) || !count_of(launch->block); }

/* Launches a kernel that takes blocks. Returns its copies of the block of shadows, which the caller must free. */
static char *run(Launch *launch, Fitted it, size_t copies) {
  char *const staged = checked(malloc((copies + 1) * launch->size)),
              *shadows = new_scratch((copies + 1) * launch->size);
  for (size_t copy = 0; copy <= copies; copy++)
    memcpy(staged + copy * launch->size, copy < copies ? launch->shadows : launch->primals, launch->size);
  queue_copy(shadows, staged, (copies + 1) * launch->size);
  free(staged);
  char *primals = shadows + copies * launch->size;
  void *arguments[] = {&primals, &shadows, &(size_t){copies > 1 ? launch->size : 0}};
  expect_success(cudaLaunchKernel(it.kernel, launch->grid, launch->block, arguments, it.shared, NULL));
  if (launch->is_mapped)
    await_work();
  return shadows;
}

/* Null if no pointer starts at this byte. */
static char *pointer_at(const Launch *launch, const char *block, size_t at) {
  char *pointer = NULL;
  return launch->letters[at] == 'p' ? *(char **)memcpy(&pointer, block + at, sizeof pointer) : NULL;
}

void PUBLIC(launch_tangent)(UNUSED const void *kernel, Extent grid, Extent block, void **arguments, size_t shared,
                            void **shadows, const void *derivative, const Needs *needs, const char *layout) {
  Launch *launch = describe(derivative, grid, block, shared, needs, layout, arguments, shadows);
  for (size_t at = 0; at < launch->size; at++) {
    if (launch->places[at])
      memcpy(launch->shadows + at, launch->places[at], size_of_letter(launch->letters[at]));
    launch->is_mapped |= launch->letters[at] == 'p' && is_mapped(place_of(pointer_at(launch, launch->primals, at)));
  }
  if (!is_empty(launch))
    free_scratch(run(launch, launch->derivative, 1));
  free(launch);
}

/* Launches the copy of the kernel that fills a log. While that is too short, it starts again. */
static void run_with_log(Launch *launch, const char *kernel) {
  const size_t threads = count_of(launch->grid) * count_of(launch->block);
  for (uint64_t header[] = {1, 1}; header[1]; header[0] *= 4) {
    if (launch->log)
      restore_uses(launch->uses), free_scratch(launch->log);
    launch->log = new_scratch(sizeof *header * (LOG_HEADER + header[0] * threads));
    header[1] = 0;
    queue_copy(launch->log, header, sizeof header);
    memcpy(launch->primals + launch->size - KERNEL_SLOT, &launch->log, sizeof launch->log);
    free_scratch(run(launch, (Fitted){kernel + LOGGING_KERNEL, launch->shared}, 1));
    PUBLIC(gpu_copy)(header, launch->log, sizeof header);
  }
}

static enum Manner manner_at(const Needs *needs, size_t at) {
  const uint64_t bit = at < 8 * 64 && at % 8 == 0 && !needs->has_log ? (uint64_t)1 << at / 8 : 0;
  return (~needs->read & bit ? 0 : READS) | (~needs->written & bit ? 0 : WRITES) |
         (~needs->reaching_back & bit ? 0 : REACHES_BACK);
}

void PUBLIC(launch_primal)(const void *kernel, Extent grid, Extent block, void **arguments, size_t shared,
                           void **shadows, const void *derivative, const Needs *needs, const char *layout,
                           Launch **record) {
  Launch *launch = *record = describe(derivative, grid, block, shared, needs, layout, arguments, shadows);
  if (is_empty(launch))
    return (void)cudaLaunchKernel(kernel, grid, block, arguments, shared, NULL);
  for (size_t at = 0; at < launch->size; at++) {
    char *const pointer = pointer_at(launch, launch->primals, at);
    if (pointer)
      note_use(&launch->uses, pointer, manner_at(needs, at));
    if (launch->letters[at] == 'p' && launch->places[at] && memcmp(launch->places[at], &pointer, sizeof pointer))
      memcpy(launch->shadows + at, launch->places[at], sizeof pointer);
  }
  launch->is_mapped = keep_uses(launch->uses);
  begin_work();
  if (needs->has_log)
    run_with_log(launch, kernel);
  else
    expect_success(cudaLaunchKernel(kernel, grid, block, arguments, shared, NULL));
  if (launch->is_mapped)
    await_work();
}

static _Bool is_active_float(const Launch *launch, size_t at) {
  return launch->places[at] && (launch->letters[at] == 'f' || launch->letters[at] == 'd');
}

/* Adds the adjoints of the floats among the arguments to their shadows. */
static void collect_floats(const Launch *launch, const char *on_device) {
  char *copies = NULL;
  for (size_t at = 0; at < launch->size; at++)
    for (size_t copy = 0; copy < SHADOW_COPIES && is_active_float(launch, at); copy++) {
      if (!copies)
        PUBLIC(gpu_copy)(copies = checked(malloc(SHADOW_COPIES * launch->size)), on_device,
                         SHADOW_COPIES * launch->size);
      add_float(launch->letters[at] == 'f' ? SINGLE : DOUBLE, launch->places[at], copies + copy * launch->size + at);
    }
  free(copies);
}

void PUBLIC(launch_gradient)(Launch **record) {
  Launch *launch = *record;
  if (!is_empty(launch)) {
    replay_uses(launch->uses);
    for (size_t at = 0; at < launch->size; at++)
      if (launch->letters[at] == 'p')
        memcpy(launch->primals + at, &(char *){as_replayed(launch->uses, pointer_at(launch, launch->primals, at))},
               sizeof(char *));
    char *const shadows = run(launch, launch->derivative, SHADOW_COPIES);
    collect_floats(launch, shadows);
    free_scratch(shadows), free_scratch(launch->log), free_uses(launch->uses);
  }
  free(launch);
}
