/* What the host does for derivatives on a GPU. CUDA's headers are not at hand when this is compiled. */

int cudaFuncSetAttribute(const void *kernel, int attribute, int value);

enum { MOST_DYNAMIC_SHARED_MEMORY = 8, SURELY_ALLOWED = 16 << 10 };

/* The size of dynamic shared memory with its shadows. The device's `dynamic_twin` takes it apart again. */
INLINE size_t PUBLIC(room_for_shadows)(const void *kernel, size_t size, size_t parts) {
  const size_t total = parts * ((size + 63) / 64 * 64) + 2 * parts + 1;
  if (total > SURELY_ALLOWED)
    cudaFuncSetAttribute(kernel, MOST_DYNAMIC_SHARED_MEMORY, total);
  return total;
}
