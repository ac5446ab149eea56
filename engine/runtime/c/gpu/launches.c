/* Launches kernels and their derivatives. In reverse mode, each allocation that a kernel is given is backed up
 * before the launch, and the derivative runs on the backups.
 *
 * A kernel's derivative takes two *blocks* in device memory: the kernel's arguments, each in a slot of its own, and
 * their shadows. A *layout* has a letter for each byte of each argument, and a semicolon after each argument. The
 * letters `p`, `f` and `d` stand where a pointer, a float and a double start. */

#include "abi/kinds.h"
#include "abi/sizes.h"
#include "base/fail.h"
#include "base/heap.h"
#include "base/names.h"
#include "gpu/cuda.h"
#include "gpu/memory.h"
#include "shadows/floats.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DYNAMIC_SHARED_MEMORY = 8, SURELY_ALLOWED = 16 << 10 };

/* The size of dynamic shared memory with its shadows. The device's `dynamic_twin` takes it apart again. */
INLINE size_t PUBLIC(room_for_shadows)(const void *kernel, size_t size, size_t parts) {
  const size_t total = parts * ((size + 63) / 64 * 64) + 2 * parts + 1;
  if (total > SURELY_ALLOWED)
    cudaFuncSetAttribute(kernel, MOST_DYNAMIC_SHARED_MEMORY, total);
  return total;
}

/* An allocation as it was before a launch. */
typedef struct Backup {
  struct Backup *next;
  char *start, *copy;
  size_t size;
} Backup;

typedef struct {
  const void *derivative;
  Extent grid, block;
  size_t shared;
  /* The size of each block. `letters` and `places` have an entry for each of its bytes, padding included. */
  size_t size;
  char *primals, *shadows, *letters;
  /* For each byte, where its shadow is on the host, if it has one. */
  char **places;
  Backup *backups;
} Launch;

static Launch *describe(const void *derivative, Extent grid, Extent block, size_t shared, size_t parts,
                        const char *layout, void **arguments, void **shadows) {
  size_t size = 0;
  for (const char *letter = layout; *letter; letter++)
    size = *letter == ';' ? (size + KERNEL_SLOT - 1) / KERNEL_SLOT * KERNEL_SLOT : size + 1;
  Launch *launch = checked(calloc(1, sizeof *launch + size * (sizeof(char *) + 3)));
  char **const places = (char **)(launch + 1), *const bytes = (char *)(places + size);
  shared = parts > 1 ? PUBLIC(room_for_shadows)(derivative, shared, parts) : shared;
  *launch = (Launch){derivative, grid, block, shared, size, bytes, bytes + size, bytes + 2 * size, places, NULL};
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

/* Launches the derivative, and copies its block of shadows back to the host. */
static void run(Launch *launch) {
  char *blocks = checked(PUBLIC(gpu_allocate_device)(2 * launch->size)), *shadows = blocks + launch->size;
  PUBLIC(gpu_copy)(blocks, launch->primals, 2 * launch->size);
  void *arguments[] = {&blocks, &shadows};
  expect_success(cudaLaunchKernel(launch->derivative, launch->grid, launch->block, arguments, launch->shared, NULL));
  PUBLIC(gpu_copy)(launch->shadows, shadows, launch->size);
  PUBLIC(gpu_free_device)(blocks);
}

void PUBLIC(launch_tangent)(UNUSED const void *kernel, Extent grid, Extent block, void **arguments, size_t shared,
                            void **shadows, const void *derivative, size_t parts, const char *layout) {
  Launch *launch = describe(derivative, grid, block, shared, parts, layout, arguments, shadows);
  for (size_t at = 0; at < launch->size; at++)
    if (launch->places[at])
      memcpy(launch->shadows + at, launch->places[at], size_of_letter(launch->letters[at]));
  run(launch);
  free(launch);
}

/* Backs up the pointer's allocation, once for each launch, and returns the same place within the backup. */
static char *in_backup(Launch *launch, char *pointer) {
  int (*find_range)(char **start, size_t *size, char *address);
  expect_success(cudaGetDriverEntryPoint("cuMemGetAddressRange", (void **)&find_range, 0, NULL));
  Backup found = {launch->backups, NULL, NULL, 0}, *backup = launch->backups;
  if (find_range(&found.start, &found.size, pointer) && find_range(&found.start, &found.size, pointer - 1))
    fail(
        "error: a kernel that is being differentiated is given a pointer to memory that CUDA has not allocated [E403]");
  while (backup && backup->start != found.start)
    backup = backup->next;
  if (!backup) {
    found.copy = checked(PUBLIC(gpu_allocate_device)(found.size));
    PUBLIC(gpu_copy)(found.copy, found.start, found.size);
    *(backup = launch->backups = checked(malloc(sizeof found))) = found;
  }
  return backup->copy + (pointer - backup->start);
}

void PUBLIC(launch_primal)(const void *kernel, Extent grid, Extent block, void **arguments, size_t shared,
                           void **shadows, const void *derivative, size_t parts, const char *layout, Launch **record) {
  Launch *launch = *record = describe(derivative, grid, block, shared, parts, layout, arguments, shadows);
  for (size_t at = 0; at < launch->size; at++) {
    if (launch->letters[at] != 'p')
      continue;
    char *primal, *shadow = NULL;
    memcpy(&primal, launch->primals + at, sizeof primal);
    if (launch->places[at] && memcmp(launch->places[at], &primal, sizeof primal))
      memcpy(&shadow, launch->places[at], sizeof shadow);
    primal = primal ? in_backup(launch, primal) : NULL;
    memcpy(launch->primals + at, &primal, sizeof primal);
    memcpy(launch->shadows + at, &shadow, sizeof shadow);
  }
  expect_success(cudaLaunchKernel(kernel, grid, block, arguments, shared, NULL) ?: cudaDeviceSynchronize());
}

void PUBLIC(launch_gradient)(Launch **record) {
  Launch *launch = *record;
  run(launch);
  for (size_t at = 0; at < launch->size; at++)
    if (launch->places[at] && (launch->letters[at] == 'f' || launch->letters[at] == 'd'))
      add_float(launch->letters[at] == 'f' ? SINGLE : DOUBLE, launch->places[at], launch->shadows + at);
  for (Backup *backup = launch->backups, *next; backup; backup = next) {
    next = backup->next;
    PUBLIC(gpu_free_device)(backup->copy);
    free(backup);
  }
  free(launch);
}
