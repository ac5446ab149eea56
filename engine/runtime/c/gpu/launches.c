/* Launches kernels and their derivatives. In reverse mode, each allocation that a kernel is given is backed up
 * before the launch, and the derivative runs on the backups.
 *
 * A kernel's derivative takes two *blocks* in device memory: the kernel's arguments, each in a slot of its own, and
 * their shadows. A last slot is for the address of a log. A *layout* has a letter for each byte of each argument, and a
 * semicolon after each argument. The letters `p`, `f` and `d` stand where a pointer, a float and a double start. */

#include "abi/kinds.h"
#include "abi/sizes.h"
#include "base/fail.h"
#include "base/heap.h"
#include "base/names.h"
#include "gpu/cuda.h"
#include "gpu/limits.h"
#include "gpu/memory.h"
#include "shadows/floats.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* An allocation as it was before a launch. */
typedef struct Backup {
  struct Backup *next;
  char *start, *copy;
  size_t size;
} Backup;

typedef struct {
  Fitted derivative;
  Extent grid, block;
  size_t shared;
  /* The size of each block. `letters` and `places` have an entry for each of its bytes, padding included. */
  size_t size;
  char *primals, *shadows, *letters;
  /* For each byte, where its shadow is on the host, if it has one. */
  char **places;
  /* In the order of their addresses. */
  Backup *backups;
  uint64_t *log;
} Launch;

static Launch *describe(const void *derivative, Extent grid, Extent block, size_t shared, const Needs *needs,
                        const char *layout, void **arguments, void **shadows) {
  size_t size = KERNEL_SLOT;
  for (const char *letter = layout; *letter; letter++)
    size = *letter == ';' ? (size + KERNEL_SLOT - 1) / KERNEL_SLOT * KERNEL_SLOT : size + 1;
  Launch *launch = checked(calloc(1, sizeof *launch + size * (sizeof(char *) + 3)));
  char **const places = (char **)(launch + 1), *const bytes = (char *)(places + size);
  const Fitted fitted = PUBLIC(fit_launch)(derivative, block, shared, needs);
  *launch = (Launch){fitted, grid, block, shared, size, bytes, bytes + size, bytes + 2 * size, places, NULL, NULL};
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

/* Launches a kernel that takes blocks, and copies that of the shadows back to the host. */
static void run(Launch *launch, Fitted it) {
  if (is_empty(launch))
    return;
  char *blocks = checked(PUBLIC(gpu_allocate_device)(2 * launch->size)), *shadows = blocks + launch->size;
  PUBLIC(gpu_copy)(blocks, launch->primals, 2 * launch->size);
  void *arguments[] = {&blocks, &shadows};
  expect_success(cudaLaunchKernel(it.kernel, launch->grid, launch->block, arguments, it.shared, NULL));
  PUBLIC(gpu_copy)(launch->shadows, shadows, launch->size);
  PUBLIC(gpu_free_device)(blocks);
}

void PUBLIC(launch_tangent)(UNUSED const void *kernel, Extent grid, Extent block, void **arguments, size_t shared,
                            void **shadows, const void *derivative, const Needs *needs, const char *layout) {
  Launch *launch = describe(derivative, grid, block, shared, needs, layout, arguments, shadows);
  for (size_t at = 0; at < launch->size; at++)
    if (launch->places[at])
      memcpy(launch->shadows + at, launch->places[at], size_of_letter(launch->letters[at]));
  run(launch, launch->derivative);
  free(launch);
}

/* Notes the allocation at an address. Those that adjoin share a backup, since a pointer to the end of one is also that
 * to the start of the other. Returns whether CUDA knows the address. */
static _Bool note_allocation(Launch *launch, char *address) {
  int (*find_range)(char **start, size_t *size, char *address);
  expect_success(cudaGetDriverEntryPoint("cuMemGetAddressRange", (void **)&find_range, 0, NULL));
  Backup found = {0};
  if (find_range(&found.start, &found.size, address))
    return 0;
  Backup **link = &launch->backups;
  while (*link && (*link)->start < found.start)
    link = &(*link)->next;
  if (!*link || (*link)->start != found.start)
    found.next = *link, *(*link = checked(malloc(sizeof found))) = found;
  return 1;
}

static _Bool adjoins_next(const Backup *it) { return it->next && it->next->start == it->start + it->size; }

static void make_backups(Backup *first) {
  for (Backup *it = first; it; first = it) {
    size_t size = it->size;
    for (; adjoins_next(it); size += it->size)
      it = it->next;
    char *const copy = checked(PUBLIC(gpu_allocate_device)(size));
    for (const Backup *end = it->next, *start = it = first; it != end; it = it->next)
      PUBLIC(gpu_copy)(it->copy = copy + (it->start - start->start), it->start, it->size);
  }
}

/* The same place within its backup. Memory that is not CUDA's gets an address that no kernel can follow. */
static char *in_backup(const Launch *launch, char *pointer) {
  for (const Backup *it = launch->backups; it; it = it->next)
    if (it->start <= pointer && pointer <= it->start + it->size)
      return it->copy + (pointer - it->start);
  return pointer ? (char *)((uintptr_t)pointer | (uintptr_t)1 << 62) : NULL;
}

/* Launches the copy of the kernel that fills a log. While that is too short, it starts again from the backups. */
static void run_with_log(Launch *launch, const char *kernel) {
  const size_t threads = count_of(launch->grid) * count_of(launch->block);
  for (uint64_t header[] = {1, 1}; header[1]; header[0] *= 4) {
    for (const Backup *it = launch->backups; it && launch->log; it = it->next)
      PUBLIC(gpu_copy)(it->start, it->copy, it->size);
    PUBLIC(gpu_free_device)(launch->log);
    launch->log = checked(PUBLIC(gpu_allocate_device)(sizeof *header * (LOG_HEADER + header[0] * threads)));
    header[1] = 0;
    PUBLIC(gpu_copy)(launch->log, header, sizeof header);
    memcpy(launch->primals + launch->size - KERNEL_SLOT, &launch->log, sizeof launch->log);
    run(launch, (Fitted){kernel + LOGGING_KERNEL, launch->shared});
    PUBLIC(gpu_copy)(header, launch->log, sizeof header);
  }
}

void PUBLIC(launch_primal)(const void *kernel, Extent grid, Extent block, void **arguments, size_t shared,
                           void **shadows, const void *derivative, const Needs *needs, const char *layout,
                           Launch **record) {
  Launch *launch = *record = describe(derivative, grid, block, shared, needs, layout, arguments, shadows);
  char *pointer;
  for (size_t at = 0; at < launch->size; at++)
    if (launch->letters[at] == 'p' && *(char **)memcpy(&pointer, launch->primals + at, sizeof pointer))
      (void)(note_allocation(launch, pointer) || note_allocation(launch, pointer - 1));
  make_backups(launch->backups);
  if (is_empty(launch))
    cudaLaunchKernel(kernel, grid, block, arguments, shared, NULL);
  else if (needs->has_log)
    run_with_log(launch, kernel);
  else
    expect_success(cudaLaunchKernel(kernel, grid, block, arguments, shared, NULL) ?: cudaDeviceSynchronize());
  for (size_t at = 0; at < launch->size; at++) {
    if (launch->letters[at] != 'p')
      continue;
    memcpy(&pointer, launch->primals + at, sizeof pointer);
    if (launch->places[at] && memcmp(launch->places[at], &pointer, sizeof pointer))
      memcpy(launch->shadows + at, launch->places[at], sizeof pointer);
    pointer = in_backup(launch, pointer);
    memcpy(launch->primals + at, &pointer, sizeof pointer);
  }
}

void PUBLIC(launch_gradient)(Launch **record) {
  Launch *launch = *record;
  run(launch, launch->derivative);
  PUBLIC(gpu_free_device)(launch->log);
  for (size_t at = 0; at < launch->size; at++)
    if (launch->places[at] && (launch->letters[at] == 'f' || launch->letters[at] == 'd'))
      add_float(launch->letters[at] == 'f' ? SINGLE : DOUBLE, launch->places[at], launch->shadows + at);
  _Bool owns_copy = 1;
  for (Backup *backup = launch->backups, *next; backup; backup = next) {
    next = backup->next;
    if (owns_copy)
      PUBLIC(gpu_free_device)(backup->copy);
    owns_copy = !adjoins_next(backup);
    free(backup);
  }
  free(launch);
}
