/* Memory on a GPU, as the host's derivatives see it.
 *
 * Each copy and fill first waits for all work on the device. So streams run in the order in which they were given
 * their work, which the reverse sweep can retrace. */

#include "gpu/memory.h"

#include "base/fail.h"
#include "gpu/cuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void expect_success(int error) {
  if (error) {
    stop_with("error: CUDA has failed within a derivative: %s [E403]", cudaGetErrorString(error));
  }
}

_Bool is_on_gpu(const void *address) {
  PointerAttributes attributes;
  expect_success(cudaDeviceSynchronize());
  return !cudaPointerGetAttributes(&attributes, address) && attributes.type >= ON_DEVICE;
}

#define ALLOCATOR(name, function, ...)                                                                                 \
  ROLE(GpuAllocate)                                                                                                    \
  NOINLINE void *PUBLIC(gpu_allocate_##name)(size_t size) {                                                            \
    void *block;                                                                                                       \
    return function(&block, size __VA_OPT__(, ) __VA_ARGS__) ? NULL : block;                                           \
  }

ALLOCATOR(device, cudaMalloc)
ALLOCATOR(managed, cudaMallocManaged, ATTACH_GLOBAL)
ALLOCATOR(pinned, cudaMallocHost)

ROLE(GpuFree)
NOINLINE void PUBLIC(gpu_free_device)(void *block) { expect_success(cudaFree(block)); }

ROLE(GpuFree)
NOINLINE void PUBLIC(gpu_free_pinned)(void *block) { expect_success(cudaFreeHost(block)); }

ROLE(GpuCopy)
NOINLINE void PUBLIC(gpu_copy)(void *to, const void *from, size_t size) {
  if (size && (is_on_gpu(to) || is_on_gpu(from)))
    expect_success(cudaMemcpy(to, from, size, ANY_DIRECTION) ?: cudaDeviceSynchronize());
  else if (size)
    memmove(to, from, size);
}

ROLE(GpuFill)
NOINLINE void PUBLIC(gpu_fill)(void *to, char byte, size_t size) {
  if (size && is_on_gpu(to))
    expect_success(cudaMemset(to, byte, size) ?: cudaDeviceSynchronize());
  else if (size)
    memset(to, byte, size);
}
