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

INLINE Fitted PUBLIC(fit_launch)(const void *kernel, Extent block, size_t shared, const Needs *needs) {
  const size_t threads = (size_t)block.x * block.y * block.z;
  KernelAttributes attributes;
  if (needs->has_bounded && threads > SMALL_BLOCK && !cudaFuncGetAttributes(&attributes, kernel) &&
      threads > (size_t)attributes.most_threads)
    kernel = (const char *)kernel + BOUNDED_KERNEL;
  /* The device's `dynamic_twin` takes the size apart again. */
  if (needs->parts > 1 || needs->moved)
    shared = needs->parts * ((shared + needs->moved + 63) / 64 * 64) + 2 * needs->parts + 1;
  /* Static shadows leave less of the 48 KB that a kernel has without asking. */
  if (shared)
    cudaFuncSetAttribute(kernel, MOST_DYNAMIC_SHARED_MEMORY, shared);
  size_t stack;
  if (needs->is_recursive && !cudaDeviceGetLimit(&stack, STACK_SIZE) && stack < LEAST_STACK)
    cudaDeviceSetLimit(STACK_SIZE, LEAST_STACK);
  return (Fitted){kernel, shared};
}
