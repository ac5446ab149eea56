/* Barriers on a GPU, and what a derivative must know of the shape of its launch. */

#include "abi/threads.h"
#include "abi/sizes.h"
#include "base/context.h"
#include "base/guards.h"
#include "base/names.h"

#include <stdint.h>

/* `members` is a mask of the warp's lanes, or the whole block. */
static INLINE void wait_for(uint64_t members) {
  if (members == WHOLE_BLOCK)
    __syncthreads();
  else if (members)
    __nvvm_bar_warp_sync(members);
}

INLINE void PUBLIC(barrier)(Context *context, uint64_t members) {
  wait_for(members);
  if (context->met != WHOLE_BLOCK)
    context->met = members;
}

/* For threads that may come from different places in the code. */
INLINE void PUBLIC(loose_barrier)(Context *context, uint64_t members) {
  if (members == WHOLE_BLOCK)
    __nvvm_barrier_sync(0), context->met = members;
  else
    PUBLIC(barrier)(context, members);
}

/* A thread that has left the function before its first barrier meets none of them. */
INLINE void PUBLIC(last_barrier)(Context *context) { wait_for(context->met); }

INLINE unsigned PUBLIC(index_in_block)(unsigned axis) {
  return axis == 0 ? __nvvm_read_ptx_sreg_tid_x() : axis == 1 ? __nvvm_read_ptx_sreg_tid_y() : __nvvm_read_ptx_sreg_tid_z();
}

INLINE unsigned PUBLIC(extent_of_block)(unsigned axis) {
  return axis == 0 ? __nvvm_read_ptx_sreg_ntid_x() : axis == 1 ? __nvvm_read_ptx_sreg_ntid_y() : __nvvm_read_ptx_sreg_ntid_z();
}

INLINE unsigned PUBLIC(number_in_block)(void) {
  return PUBLIC(index_in_block)(0) + PUBLIC(extent_of_block)(0) * (PUBLIC(index_in_block)(1) + PUBLIC(extent_of_block)(1) * PUBLIC(index_in_block)(2));
}

/* A barrier that tells whether all the block's threads have come, and with a true condition. */
INLINE _Bool PUBLIC(holds_for_block)(_Bool condition) {
  return (unsigned)__nvvm_bar0_popc(condition) == PUBLIC(extent_of_block)(0) * PUBLIC(extent_of_block)(1) * PUBLIC(extent_of_block)(2);
}

/* The bits of `axes` stand for a block's three dimensions, and then for the grid's. */
INLINE void PUBLIC(expect_flat)(uint64_t axes, const char *message) {
  const unsigned extents =
      (axes & 2 ? __nvvm_read_ptx_sreg_ntid_y() : 1) | (axes & 4 ? __nvvm_read_ptx_sreg_ntid_z() : 1) |
      (axes & 16 ? __nvvm_read_ptx_sreg_nctaid_y() : 1) | (axes & 32 ? __nvvm_read_ptx_sreg_nctaid_z() : 1);
  PUBLIC(fail_if)(extents != 1, message);
}

PURE unsigned dynamic_size(void) __asm__("llvm.nvvm.read.ptx.sreg.dynamic_smem_size");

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
#define ALONG(extent, place, axis)                                                                                     \
  index = index * __nvvm_read_ptx_sreg_##extent##_##axis() + __nvvm_read_ptx_sreg_##place##_##axis()
  ALONG(nctaid, ctaid, z), ALONG(nctaid, ctaid, y), ALONG(nctaid, ctaid, x);
  ALONG(ntid, tid, z), ALONG(ntid, tid, y), ALONG(ntid, tid, x);
  return log + LOG_HEADER + index;
}
