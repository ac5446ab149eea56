/* Models of CUDA's functions that manage memory. Those that are asynchronous become synchronous. */

#include "gpu/cuda.h"
#include "base/names.h"
#include "gpu/memory.h"

#include <stddef.h>

static int allocated(void **place, void *block, size_t size) { return (*place = block) || !size ? 0 : OUT_OF_MEMORY; }

int MODEL(cudaMalloc)(void **place, size_t size) { return allocated(place, PUBLIC(gpu_allocate_device)(size), size); }

int MODEL(cudaMallocManaged)(void **place, size_t size, UNUSED unsigned flags) {
  return allocated(place, PUBLIC(gpu_allocate_managed)(size), size);
}

int MODEL(cudaMallocHost)(void **place, size_t size) {
  return allocated(place, PUBLIC(gpu_allocate_pinned)(size), size);
}

int MODEL(cudaHostAlloc)(void **place, size_t size, UNUSED unsigned flags) {
  return MODEL(cudaMallocHost)(place, size);
}

int MODEL(cudaFree)(void *block) { return PUBLIC(gpu_free_device)(block), 0; }

int MODEL(cudaFreeHost)(void *block) { return PUBLIC(gpu_free_pinned)(block), 0; }

int MODEL(cudaMemcpy)(void *to, const void *from, size_t size, UNUSED int direction) {
  return PUBLIC(gpu_copy)(to, from, size), 0;
}

int MODEL(cudaMemcpyAsync)(void *to, const void *from, size_t size, UNUSED int direction, UNUSED void *stream) {
  return PUBLIC(gpu_copy)(to, from, size), 0;
}

int MODEL(cudaMemset)(void *to, int byte, size_t size) { return PUBLIC(gpu_fill)(to, byte, size), 0; }

int MODEL(cudaMemsetAsync)(void *to, int byte, size_t size, UNUSED void *stream) {
  return PUBLIC(gpu_fill)(to, byte, size), 0;
}
