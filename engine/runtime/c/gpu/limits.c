/* Makes room for a derivative: in registers, in shared memory and on the stack. */

#include "gpu/limits.h"

#include "abi/sizes.h"
#include "base/names.h"
#include "gpu/cuda.h"

#include <stddef.h>

enum { MOST_DYNAMIC_SHARED_MEMORY = 8, STACK_SIZE = 0 };
/* So many threads may have all the registers that one can. */
enum { SMALL_BLOCK = 256 };
/* The depth of a recursion is not known. This is the tape's first chunk, and four times what CUDA gives the primal. */
enum { LEAST_STACK = 5 << 10 };

/* Older releases of HIP lack them. */
__attribute__((weak)) int hipDeviceGetLimit(size_t *value, int limit), hipDeviceSetLimit(int limit, size_t value);

/* The device's `dynamic_twin` takes the size apart again. */
static size_t with_shadows(size_t shared, const Needs *needs) {
  const size_t size = needs->parts * ((shared + needs->moved + 63) / 64 * 64) + 2 * needs->parts + 1;
  return needs->parts > 1 || needs->moved ? size : shared;
}

static void raise_stack(int get(size_t *, int), int set(int, size_t)) {
  size_t stack;
  if (!get(&stack, STACK_SIZE) && stack < LEAST_STACK)
    set(STACK_SIZE, LEAST_STACK);
}

INLINE Fitted PUBLIC(fit_hip_launch)(const void *kernel, UNUSED Extent block, size_t shared, const Needs *needs) {
  if (needs->is_recursive && hipDeviceSetLimit)
    raise_stack(hipDeviceGetLimit, hipDeviceSetLimit);
  return (Fitted){kernel, with_shadows(shared, needs)};
}

INLINE Fitted PUBLIC(fit_launch)(const void *kernel, Extent block, size_t shared, const Needs *needs) {
  const size_t threads = (size_t)block.x * block.y * block.z;
  KernelAttributes attributes;
  if (needs->has_bounded && threads > SMALL_BLOCK && !cudaFuncGetAttributes(&attributes, kernel) &&
      threads > (size_t)attributes.most_threads)
    kernel = (const char *)kernel + BOUNDED_KERNEL;
  shared = with_shadows(shared, needs);
  /* Static shadows leave less of the 48 KB that a kernel has without asking. */
  if (shared)
    cudaFuncSetAttribute(kernel, MOST_DYNAMIC_SHARED_MEMORY, shared);
  if (needs->is_recursive)
    raise_stack(cudaDeviceGetLimit, cudaDeviceSetLimit);
  return (Fitted){kernel, shared};
}
