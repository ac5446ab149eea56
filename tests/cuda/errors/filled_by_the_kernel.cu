// expect-error: filled_by_the_kernel.cu:8
// expect-error: threads share `table`
#include <enzyme/enzyme.h>

__shared__ float table[32];

__device__ float scale(float x) {
  table[threadIdx.x] *= x;
  __syncthreads();
  return table[0];
}

__global__ void request(float *out) {
  table[threadIdx.x] = 1;
  out[threadIdx.x] = __enzyme_fwddiff_float((void *)scale, 2.0f, 1.0f);
}
