// expect-error: atomic_maximum.cu:6
// expect-error: cannot differentiate
#include <enzyme/enzyme.h>

__device__ void largest(const float *x, float *y) {
  atomicMax((int *)y, __float_as_int(x[threadIdx.x]));
}

__global__ void request(float *x, float *dx, float *y, float *dy) { __enzyme_autodiff_void((void *)largest, x, dx, y, dy); }
