/* A derivative queues all its work on the default stream, and does not wait for it. So the work of each of the
 * program's streams keeps its order, and the reverse sweep can retrace the whole. The host only waits where it needs a
 * result, and where the work passes to or from code that is not the derivative's. */

#include "gpu/queue.h"

#include "base/fail.h"
#include "gpu/cuda.h"

#include <stdint.h>

enum { PINNED = 1, AT_DEVICE = 1, RELEASE_THRESHOLD = 4, MOST_DEVICES = 64 };

static _Thread_local enum { IDLE, OURS, FOREIGN } queued;

void expect_success(int error) {
  if (error)
    stop_with("error: CUDA has failed within a derivative: %s [E403]", cudaGetErrorString(error));
}

void *driver_function(const char *name) {
  void *function = NULL;
  expect_success(cudaGetDriverEntryPoint(name, &function, 0, NULL));
  if (!function)
    stop_with("error: CUDA's driver lacks `%s` [E403]\nnote: help: install one for CUDA 12 or later", name);
  return function;
}

void begin_work(void) {
  if (queued == FOREIGN)
    expect_success(cudaDeviceSynchronize());
  queued = OURS;
}

void await_work(void) {
  if (queued == OURS)
    expect_success(cudaDeviceSynchronize()), queued = IDLE;
}

void expect_foreign_work(void) { queued = FOREIGN; }

/* It keeps up to a quarter of the device's memory for the next request. CUDA takes that back when others need it. */
static void *own_pool(void) {
  static void *_Atomic pools[MOST_DEVICES];
  int device;
  expect_success(cudaGetDevice(&device));
  void *pool = device < MOST_DEVICES ? pools[device] : NULL;
  if (!pool) {
    size_t unused, total;
    expect_success(
        cudaMemPoolCreate(&pool, &(PoolProperties){.type = PINNED, .location_type = AT_DEVICE, .device = device}));
    expect_success(cudaMemGetInfo(&unused, &total)
                       ?: cudaMemPoolSetAttribute(pool, RELEASE_THRESHOLD, &(uint64_t){total / 4}));
    if (device < MOST_DEVICES)
      pools[device] = pool;
  }
  return pool;
}

char *new_scratch(size_t size) {
  void *block;
  begin_work();
  expect_success(cudaMallocFromPoolAsync(&block, size, own_pool(), NULL));
  return block;
}

void free_scratch(void *block) {
  if (block)
    expect_success(cudaFreeAsync(block, NULL));
}

void queue_copy(void *to, const void *from, size_t size) {
  begin_work();
  expect_success(cudaMemcpyAsync(to, from, size, ANY_DIRECTION, NULL));
}
