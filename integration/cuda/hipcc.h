// What the headers of older releases of HIP expect of the compiler.
#ifdef __HIP__
#pragma clang system_header

#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif

#if __has_include(<hip/hip_version.h>)
#include <hip/hip_version.h>
#if HIP_VERSION_MAJOR < 6
__attribute__((device)) inline void __enzyme_fence(unsigned, unsigned, unsigned) __asm__("__atomic_work_item_fence");
__attribute__((device, used)) inline void __enzyme_fence(unsigned, unsigned, unsigned) {
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
}
#endif
#endif
#endif
