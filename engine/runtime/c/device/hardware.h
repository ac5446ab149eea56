/* What differs between the GPUs of NVIDIA and of AMD. `nvidia/` and `amd/` each define these. */

#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __AMDGCN__
enum { WARP = 64 };
typedef uint64_t Lanes;
#define HEAP_REMEDY ""
#else
enum { WARP = 32 };
typedef uint32_t Lanes;
#define HEAP_REMEDY "enlarge it with cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes), or "
#endif

enum Pattern { INDEX, UP, DOWN, BUTTERFLY };

/* The lane from which `reader` reads. As in PTX, `bounds` holds a mask for the lanes' segment above its eighth bit, and
 * below that the farthest lane that may be read. */
static inline unsigned source_of(enum Pattern pattern, int reader, int lane, int bounds) {
  const int segment = bounds >> 8 & (WARP - 1), step = lane & (WARP - 1),
            farthest = (reader & segment) | (bounds & (WARP - 1) & ~segment);
  const int wanted = pattern == INDEX  ? (reader & segment) | (step & ~segment)
                     : pattern == UP   ? reader - step
                     : pattern == DOWN ? reader + step
                                       : reader ^ step;
  return (pattern == UP ? wanted >= farthest : wanted <= farthest) ? wanted : reader;
}

unsigned own_lane(void);
int shuffle_int(enum Pattern pattern, Lanes mask, int value, int lane, int bounds);
/* Those of the mask that have not left the kernel. */
Lanes lanes_present(Lanes mask);

unsigned thread_index(unsigned axis), block_size(unsigned axis), block_index(unsigned axis), grid_size(unsigned axis);
unsigned dynamic_size(void);

void wait_for_block(void), wait_for_lanes(Lanes mask);
/* Waits for the block, and counts the threads whose condition is true. */
unsigned count_in_block(_Bool condition);

_Bool is_threads_own(const void *address);
void *allocate_on_heap(size_t size);
void free_on_heap(void *block);
