/* Barriers on a GPU, and what a derivative must know of the shape of its launch. */

#include "abi/threads.h"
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

/* A thread that has left the function before its first barrier meets none of them. */
INLINE void PUBLIC(last_barrier)(Context *context) { wait_for(context->met); }

/* The bits of `axes` stand for a block's three dimensions, and then for the grid's. */
INLINE void PUBLIC(expect_flat)(uint64_t axes, const char *message) {
  const unsigned extents =
      (axes & 2 ? __nvvm_read_ptx_sreg_ntid_y() : 1) | (axes & 4 ? __nvvm_read_ptx_sreg_ntid_z() : 1) |
      (axes & 16 ? __nvvm_read_ptx_sreg_nctaid_y() : 1) | (axes & 32 ? __nvvm_read_ptx_sreg_nctaid_z() : 1);
  PUBLIC(fail_if)(extents != 1, message);
}

PURE unsigned dynamic_size(void) __asm__("llvm.nvvm.read.ptx.sreg.dynamic_smem_size");

/* The host's `room_for_shadows` asks for several equal parts, and says how many in the odd rest of the size. */
INLINE void *PUBLIC(dynamic_twin)(char *primal, uint64_t direction, const char *message) {
  const unsigned rest = dynamic_size() % 64, parts = rest / 2;
  PUBLIC(fail_if)(rest % 2 == 0 || direction + 1 >= parts, message);
  return primal + (direction + 1) * ((dynamic_size() - rest) / parts);
}
