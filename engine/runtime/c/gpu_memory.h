/* Memory on a GPU, as the host's derivatives see it. CUDA's headers are not at hand when this is compiled.
 *
 * Each routine first waits for all work on the device. So streams run in the order in which they were
 * given their work, which the reverse sweep can retrace. */

typedef struct {
  int type, device;
  void *reserved[16];
} PointerAttributes;

int cudaDeviceSynchronize(void), cudaPointerGetAttributes(PointerAttributes *, const void *);
int cudaMalloc(void **, size_t), cudaMallocManaged(void **, size_t, unsigned), cudaMallocHost(void **, size_t);
int cudaFree(void *), cudaFreeHost(void *), cudaMemcpy(void *, const void *, size_t, int),
    cudaMemset(void *, int, size_t);
const char *cudaGetErrorString(int);

enum { OUT_OF_MEMORY = 2, ANY_DIRECTION = 4, ON_DEVICE = 2, ATTACH_GLOBAL = 1 };

static void expect_success(int error) {
  if (error) {
    fprintf(stderr, "error: CUDA has failed within a derivative: %s [E403]\n", cudaGetErrorString(error));
    abort();
  }
}

static _Bool is_on_gpu(const void *address) {
  PointerAttributes attributes;
  expect_success(cudaDeviceSynchronize());
  return !cudaPointerGetAttributes(&attributes, address) && attributes.type >= ON_DEVICE;
}

/* The engine takes these for `malloc`, `free`, `memmove` and `memset`. */
#define GPU(name) __attribute__((noinline)) PUBLIC(gpu_##name)

#define ALLOCATOR(name, function, ...)                                                                                 \
  void *GPU(allocate_##name)(size_t size) {                                                                            \
    void *block;                                                                                                       \
    return function(&block, size __VA_OPT__(, ) __VA_ARGS__) ? NULL : block;                                           \
  }

ALLOCATOR(device, cudaMalloc)
ALLOCATOR(managed, cudaMallocManaged, ATTACH_GLOBAL)
ALLOCATOR(pinned, cudaMallocHost)

void GPU(free_device)(void *block) { expect_success(cudaFree(block)); }

void GPU(free_pinned)(void *block) { expect_success(cudaFreeHost(block)); }

void GPU(copy)(void *to, const void *from, size_t size) {
  if (size && (is_on_gpu(to) || is_on_gpu(from)))
    expect_success(cudaMemcpy(to, from, size, ANY_DIRECTION) ?: cudaDeviceSynchronize());
  else if (size)
    memmove(to, from, size);
}

void GPU(fill)(void *to, char byte, size_t size) {
  if (size && is_on_gpu(to))
    expect_success(cudaMemset(to, byte, size) ?: cudaDeviceSynchronize());
  else if (size)
    memset(to, byte, size);
}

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

void GPU(copy_runs)(char *to, char *from, size_t length, size_t period, size_t offset, size_t size) {
  if (size == period) {
    PUBLIC(gpu_copy)(to + offset, from + offset, beyond(length, offset));
    return;
  }
  char *near_to = fetch(to, length), *near_from = fetch(from, length);
  PUBLIC(copy_runs)(near_to, near_from, length, period, offset, size);
  give_back(near_from, from, 0);
  give_back(near_to, to, length);
}

void GPU(clear_runs)(char *to, size_t length, size_t period, size_t offset, size_t size) {
  if (size == period) {
    PUBLIC(gpu_fill)(to + offset, 0, beyond(length, offset));
    return;
  }
  char *near = fetch(to, length);
  PUBLIC(clear_runs)(near, length, period, offset, size);
  give_back(near, to, length);
}

#define FOLD_ON_GPU(number)                                                                                            \
  void GPU(fold_runs_##number)(char *to, char *from, size_t length, size_t period, size_t offset, size_t size,         \
                               const char *message) {                                                                  \
    char *near_to = fetch(to, length), *near_from = fetch(from, length);                                               \
    PUBLIC(fold_runs_##number)(near_to, near_from, length, period, offset, size, message);                             \
    give_back(near_to, to, length);                                                                                    \
    give_back(near_from, from, length);                                                                                \
  }

FOLD_ON_GPU(0)
FOLD_ON_GPU(1)
FOLD_ON_GPU(2)
FOLD_ON_GPU(3)
FOLD_ON_GPU(4)
FOLD_ON_GPU(5)
