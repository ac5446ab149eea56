// expect-error: volatile_warp.cu:6
// expect-error: volatile or atomic accesses
#include <enzyme/enzyme.h>

__device__ void fold(volatile float *x) {
  x[threadIdx.x] += x[threadIdx.x + 16];
}

__global__ void request(float *x, float *dx) { __enzyme_autodiff_void((void *)fold, x, dx); }
