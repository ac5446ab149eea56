/* What the runtime calls of CUDA's own. It is declared here, so that the runtime can be built without CUDA's
 * headers. */

#pragma once

#include <stddef.h>

typedef struct {
  int type, device;
  void *reserved[16];
} PointerAttributes;

int cudaDeviceSynchronize(void), cudaPointerGetAttributes(PointerAttributes *, const void *);
int cudaMalloc(void **, size_t), cudaMallocManaged(void **, size_t, unsigned), cudaMallocHost(void **, size_t);
int cudaFree(void *), cudaFreeHost(void *), cudaMemcpy(void *, const void *, size_t, int),
    cudaMemset(void *, int, size_t);
int cudaMemcpyAsync(void *, const void *, size_t, int, void *stream);
const char *cudaGetErrorString(int);

enum { OUT_OF_MEMORY = 2, ANY_DIRECTION = 4, ATTACH_GLOBAL = 1 };

typedef struct {
  int type, handle_types, location_type, device;
  char reserved[72];
} PoolProperties;

int cudaGetDevice(int *), cudaMemGetInfo(size_t *free, size_t *total);
int cudaMemPoolCreate(void **pool, const PoolProperties *), cudaMemPoolSetAttribute(void *pool, int, void *value);
int cudaMallocFromPoolAsync(void **, size_t, void *pool, void *stream), cudaFreeAsync(void *, void *stream);

typedef struct {
  unsigned x, y, z;
} Extent;

int cudaFuncSetAttribute(const void *kernel, int attribute, int value);
int cudaLaunchKernel(const void *kernel, Extent grid, Extent block, void **arguments, size_t shared, void *stream);
int cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags, int *status);
int cudaDeviceGetLimit(size_t *value, int limit), cudaDeviceSetLimit(int limit, size_t value);

/* Later releases of CUDA add fields. */
typedef struct {
  size_t sizes[3];
  int most_threads, others[128];
} KernelAttributes;

int cudaFuncGetAttributes(KernelAttributes *, const void *kernel);
