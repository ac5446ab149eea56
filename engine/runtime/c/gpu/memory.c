/* Memory on a GPU, as the host's derivatives see it. */

#include "gpu/memory.h"

#include "gpu/backups.h"
#include "gpu/cuda.h"
#include "gpu/queue.h"

#include <string.h>

enum Place place_of(const void *address) {
  PointerAttributes attributes;
  return cudaPointerGetAttributes(&attributes, address) ? PAGEABLE : attributes.type;
}

/* With one more byte, the end of a block is never the start of the next. */
#define ALLOCATOR(name, function, ...)                                                                                 \
  ROLE(GpuAllocate)                                                                                                    \
  NOINLINE void *PUBLIC(gpu_allocate_##name)(size_t size) {                                                            \
    void *block;                                                                                                       \
    return function(&block, size + (size && size + 1) __VA_OPT__(, ) __VA_ARGS__) ? NULL : block;                      \
  }

ALLOCATOR(device, cudaMalloc)
ALLOCATOR(managed, cudaMallocManaged, ATTACH_GLOBAL)
ALLOCATOR(pinned, cudaMallocHost)

ROLE(GpuFree)
NOINLINE void PUBLIC(gpu_free_device)(void *block) {
  save_backups(block, 1);
  await_work();
  expect_success(cudaFree(block));
}

ROLE(GpuFree)
NOINLINE void PUBLIC(gpu_free_pinned)(void *block) { expect_success(cudaFreeHost(block)); }

ROLE(GpuCopy)
NOINLINE void PUBLIC(gpu_copy)(void *to, const void *from, size_t size) {
  if (!size)
    return;
  const enum Place target = place_of(to), source = place_of(from);
  if (target == PAGEABLE && source == PAGEABLE)
    return (void)memmove(to, from, size);
  save_backups(to, size);
  queue_copy(to, from, size);
  if (target != DEVICE || is_mapped(source))
    await_work();
}

ROLE(GpuFill)
NOINLINE void PUBLIC(gpu_fill)(void *to, char byte, size_t size) {
  if (!size)
    return;
  const enum Place target = place_of(to);
  if (target == PAGEABLE)
    return (void)memset(to, byte, size);
  save_backups(to, size);
  begin_work();
  expect_success(cudaMemset(to, byte, size));
  if (target != DEVICE)
    await_work();
}
