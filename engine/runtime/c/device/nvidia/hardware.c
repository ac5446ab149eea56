/* NVIDIA's instructions. */

#include "device/hardware.h"

#include "base/fail.h"
#include "base/names.h"

void __assertfail(const char *message, const char *file, unsigned line, const char *function, size_t letter_size);
void *malloc(size_t size);
void free(void *block);
PURE unsigned read_dynamic_size(void) __asm__("llvm.nvvm.read.ptx.sreg.dynamic_smem_size");

/* Unlike `printf`'s, this text reaches the host although the kernel dies. */
INLINE _Noreturn void fail(const char *message) {
  __assertfail(message, "enzyme-cc", 0, "derivative", 1);
  __builtin_trap();
}

INLINE unsigned own_lane(void) { return __nvvm_read_ptx_sreg_laneid(); }

INLINE int shuffle_int(enum Pattern pattern, Lanes mask, int value, int lane, int bounds) {
  switch (pattern) {
  case INDEX:
    return __nvvm_shfl_sync_idx_i32(mask, value, lane, bounds);
  case UP:
    return __nvvm_shfl_sync_up_i32(mask, value, lane, bounds);
  case DOWN:
    return __nvvm_shfl_sync_down_i32(mask, value, lane, bounds);
  case BUTTERFLY:
    return __nvvm_shfl_sync_bfly_i32(mask, value, lane, bounds);
  }
}

INLINE Lanes lanes_present(Lanes mask) { return __nvvm_vote_ballot_sync(mask, 1); }

#define REGISTER(name, special)                                                                                        \
  INLINE unsigned name(unsigned axis) {                                                                                \
    return axis == 0   ? __nvvm_read_ptx_sreg_##special##_x()                                                          \
           : axis == 1 ? __nvvm_read_ptx_sreg_##special##_y()                                                          \
                       : __nvvm_read_ptx_sreg_##special##_z();                                                         \
  }

REGISTER(thread_index, tid)
REGISTER(block_size, ntid)
REGISTER(block_index, ctaid)
REGISTER(grid_size, nctaid)

INLINE unsigned dynamic_size(void) { return read_dynamic_size(); }

INLINE void wait_for_block(void) { __syncthreads(); }
INLINE void wait_for_lanes(Lanes mask) { __nvvm_bar_warp_sync(mask); }
INLINE unsigned count_in_block(_Bool condition) { return __nvvm_bar0_popc(condition); }

INLINE _Bool is_threads_own(const void *address) { return __nvvm_isspacep_local(address); }
INLINE void *allocate_on_heap(size_t size) { return malloc(size); }
INLINE void free_on_heap(void *block) { free(block); }
