/* AMD's instructions, for wavefronts of 64. The lanes of one run in lockstep, so those that are active are its mask. */

#include "device/hardware.h"

#include "base/fail.h"
#include "base/names.h"

PURE size_t __ockl_get_local_id(unsigned), __ockl_get_local_size(unsigned), __ockl_get_group_id(unsigned),
    __ockl_get_num_groups(unsigned);
uint64_t __ockl_dm_alloc(uint64_t size), __ockl_fprintf_stderr_begin(void);
uint64_t __ockl_fprintf_append_string_n(uint64_t message, const char *text, uint64_t size, unsigned is_last);
void __ockl_dm_dealloc(uint64_t block);

/* Where `hidden_dynamic_lds_size` lies among a kernel's implicit arguments, from version 5 of the code object. */
enum { DYNAMIC_SIZE_AT = 120 };

COLD _Noreturn void fail(const char *message) {
  size_t length = 0;
  while (message[length++]) {
  }
  __ockl_fprintf_append_string_n(__ockl_fprintf_append_string_n(__ockl_fprintf_stderr_begin(), "%s\n", 4, 0), message,
                                 length, 1);
  __builtin_trap();
}

INLINE unsigned own_lane(void) { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }

/* The engine reads the mask of a shuffle, so it must not be an unused argument. */
INLINE int shuffle_int(enum Pattern pattern, Lanes mask, int value, int lane, int bounds) {
  const unsigned source = source_of(pattern, own_lane(), lane, bounds);
  const int theirs = __builtin_amdgcn_ds_bpermute(4 * source, value);
  return mask >> source & 1 ? theirs : 0;
}

INLINE Lanes lanes_present(UNUSED Lanes mask) { return __builtin_amdgcn_ballot_w64(1); }

INLINE unsigned thread_index(unsigned axis) { return __ockl_get_local_id(axis); }
INLINE unsigned block_size(unsigned axis) { return __ockl_get_local_size(axis); }
INLINE unsigned block_index(unsigned axis) { return __ockl_get_group_id(axis); }
INLINE unsigned grid_size(unsigned axis) { return __ockl_get_num_groups(axis); }

INLINE unsigned dynamic_size(void) {
  return ((const __attribute__((address_space(4))) unsigned *)__builtin_amdgcn_implicitarg_ptr())[DYNAMIC_SIZE_AT / 4];
}

INLINE void wait_for_block(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

INLINE void wait_for_lanes(UNUSED Lanes mask) { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront"); }

/* Another barrier must come before the next call. */
INLINE unsigned count_in_block(_Bool condition) {
  static __attribute__((address_space(3), loader_uninitialized)) unsigned count;
  __atomic_store_n(&count, 0, __ATOMIC_RELAXED);
  wait_for_block();
  __atomic_fetch_add(&count, condition, __ATOMIC_RELAXED);
  wait_for_block();
  return count;
}

INLINE _Bool is_threads_own(const void *address) {
  return __builtin_amdgcn_is_private((const __attribute__((address_space(0))) void *)address);
}
INLINE void *allocate_on_heap(size_t size) { return (void *)__ockl_dm_alloc(size); }
INLINE void free_on_heap(void *block) { __ockl_dm_dealloc((uint64_t)block); }
