// expect-error: counted_after_a_return.cu:10
// expect-error: some may have left the function
#include <enzyme/enzyme.h>

__device__ void mean(const float *x, float *y, int n) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  if (threadIdx.x >= n)
    return;
  const int count = __syncthreads_count(1);
  y[threadIdx.x] = tile[threadIdx.x + 1] / count;
}

__global__ void request(float *x, float *dx, float *y, float *dy, int n) { __enzyme_autodiff_void((void *)mean, x, dx, y, dy, n); }
