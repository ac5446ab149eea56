// Conversions of `__half` are assembly, and a GPU has no tags to follow it with.
// expect-error: half_storage.cu:6
#include <cuda_fp16.h>
#include <enzyme/enzyme.h>

__device__ void square(const __half *x, __half *y) { *y = __float2half(__half2float(*x) * __half2float(*x)); }

__global__ void request(__half *x, __half *dx, __half *y, __half *dy) { __enzyme_autodiff_void((void *)square, x, dx, y, dy); }
