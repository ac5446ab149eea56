/* The transpose of a copy between arrays on a GPU. The build makes PTX of this file, which the host loads. */

#include <stddef.h>

#define FOLD(Real)                                                                                                     \
  __attribute__((device_kernel)) void fold_##Real(Real *restrict to, Real *restrict from, size_t count) {              \
    const size_t index =                                                                                               \
        (size_t)__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();         \
    if (index < count)                                                                                                 \
      from[index] += to[index], to[index] = 0;                                                                         \
  }

FOLD(float)
FOLD(double)
