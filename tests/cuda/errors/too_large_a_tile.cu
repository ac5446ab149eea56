// expect-error: too_large_a_tile.cu:1
// expect-error: do not fit this architecture
#include <enzyme/enzyme.h>

__device__ void reverse(const float *x, float *y) {
  __shared__ float tile[12000];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

__global__ void tangents(const float *x, float *y, int n) {
  __enzyme_fwddiff_void((void *)reverse, enzyme_width, 4, enzyme_dupv, n, x, x + n, enzyme_dupv, n, y, y + n);
}
