/* Barriers on a GPU, and what a derivative must know of the shape of its launch. */

#include "abi/threads.h"
#include "abi/sizes.h"
#include "base/context.h"
#include "base/guards.h"
#include "base/names.h"
#include "device/hardware.h"

#include <stdint.h>

/* `members` is a mask of the warp's lanes, or the whole block. */
static INLINE void wait_for(uint64_t members) {
  if (members == WHOLE_BLOCK)
    wait_for_block();
  else if (members)
    wait_for_lanes(members);
}

INLINE void PUBLIC(barrier)(Context *context, uint64_t members) {
  wait_for(members);
  if (context->met != WHOLE_BLOCK)
    context->met = members;
}

/* A thread that has left the function before its first barrier meets none of them. */
INLINE void PUBLIC(last_barrier)(Context *context) { wait_for(context->met); }

INLINE unsigned PUBLIC(index_in_block)(unsigned axis) { return thread_index(axis); }

INLINE unsigned PUBLIC(extent_of_block)(unsigned axis) { return block_size(axis); }

INLINE unsigned PUBLIC(number_in_block)(void) {
  return thread_index(0) + block_size(0) * (thread_index(1) + block_size(1) * thread_index(2));
}

/* A barrier that tells whether all the block's threads have come, and with a true condition. */
INLINE _Bool PUBLIC(holds_for_block)(_Bool condition) {
  return count_in_block(condition) == block_size(0) * block_size(1) * block_size(2);
}

/* The bits of `axes` stand for a block's three dimensions, and then for the grid's. */
INLINE void PUBLIC(expect_flat)(uint64_t axes, const char *message) {
  const unsigned extents = (axes & 2 ? block_size(1) : 1) | (axes & 4 ? block_size(2) : 1) |
                           (axes & 16 ? grid_size(1) : 1) | (axes & 32 ? grid_size(2) : 1);
  PUBLIC(fail_if)(extents != 1, message);
}

/* The host's `fit_launch` asks for several equal parts, and says how many in the odd rest of the size. */
INLINE void *PUBLIC(dynamic_twin)(char *primal, uint64_t direction, const char *message) {
  const unsigned rest = dynamic_size() % 64, parts = rest / 2;
  PUBLIC(fail_if)(rest % 2 == 0 || direction + 1 >= parts, message);
  return primal + (direction + 1) * ((dynamic_size() - rest) / parts);
}

/* The thread's next entry in a log, and counts `row`. A log starts with its number of rows, and a flag that says that
 * these are too few. */
INLINE uint64_t *PUBLIC(log_entry)(uint64_t *log, uint64_t *row) {
  if (*row == log[0])
    __atomic_store_n(log + 1, 1, __ATOMIC_RELAXED), *row = 0;
  uint64_t index = (*row)++;
  for (unsigned axis = 3; axis--;)
    index = index * grid_size(axis) + block_index(axis);
  index = index * (block_size(0) * block_size(1) * block_size(2)) + PUBLIC(number_in_block)();
  return log + LOG_HEADER + index;
}
