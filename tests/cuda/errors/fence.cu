// expect-error: fence.cu:7
// expect-error: ordered by fences
#include <enzyme/enzyme.h>

__device__ void publish(const float *x, float *y) {
  y[blockIdx.x] = x[0];
  __threadfence();
}

__global__ void request(float *x, float *dx, float *y, float *dy) { __enzyme_autodiff_void((void *)publish, x, dx, y, dy); }
