// A product of square matrices, in tiles.
// levels: -O3
// ptx-omits: malloc
#include "harness.cuh"

constexpr int TILE = 16;

__device__ void product(const float *x, float *y, int n) {
  const float *a = x, *b = x + n * n;
  __shared__ float as[TILE][TILE], bs[TILE][TILE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    as[ty][tx] = a[row * n + start + tx];
    bs[ty][tx] = b[(start + ty) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++)
      sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  y[row * n + column] = sum;
}

DIFFERENTIATE(product)

// Each block multiplies its tile of seeds with the tiles that it has read.
KERNEL(by_hand) {
  product(x, y, n);
  __shared__ float as[TILE][TILE + 1], bs[TILE][TILE + 1], seeds[TILE][TILE + 1];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
  seeds[ty][tx] = dy[row * n + column];
  dy[row * n + column] = 0;
  for (int start = 0; start < n; start += TILE) {
    const int in_a = row * n + start + tx, in_b = n * n + (start + ty) * n + column;
    as[ty][tx] = x[in_a], bs[ty][tx] = x[in_b];
    __syncthreads();
    float for_a = 0, for_b = 0;
    for (int k = 0; k < TILE; k++)
      for_a += seeds[ty][k] * bs[tx][k], for_b += as[k][ty] * seeds[k][tx];
    atomicAdd(dx + in_a, for_a), atomicAdd(dx + in_b, for_b);
    __syncthreads();
  }
}

COMPARE({2 * 16 * 16, 16 * 16, 16, 1, {TILE, TILE}}, {2 << 20, 1 << 20, 1024, {64, 64}, {TILE, TILE}})
