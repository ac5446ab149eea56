// The length of each block's part of a vector, summed in a tree.
// levels: -O3
// ptx-omits: malloc
#include "harness.cuh"

constexpr int BLOCK = 256;

__device__ float sum_of_squares(const float *x) {
  __shared__ float partial[BLOCK];
  partial[threadIdx.x] = x[global_index()] * x[global_index()];
  __syncthreads();
  for (int half = BLOCK / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  return partial[0];
}

__device__ void length(const float *x, float *y, int) {
  const float sum = sum_of_squares(x);
  if (threadIdx.x == 0)
    y[blockIdx.x] = sqrtf(sum);
}

DIFFERENTIATE(length)

KERNEL(by_hand) {
  const float seed = dy[blockIdx.x], result = sqrtf(sum_of_squares(x));
  dx[global_index()] += seed * x[global_index()] / result;
  if (threadIdx.x == 0)
    y[blockIdx.x] = result, dy[blockIdx.x] = 0;
}

COMPARE({BLOCK, 1, BLOCK, 1, BLOCK}, {1 << 24, 1 << 16, 1 << 24, 1 << 16, BLOCK})
