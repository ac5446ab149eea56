// Threads sum each other's terms in blocks of any shape, or their own where some do not take part.
// ptx-has: __enzyme_stage
#define RESTRICT __restrict__
#include "../check.cuh"

constexpr int DEPTH = 9;

__device__ void correlate(const double *x, double *y, int n) {
  __shared__ double rows[4][DEPTH], columns[DEPTH][6];
  const int tx = threadIdx.x, ty = threadIdx.y, own = ty * blockDim.x + tx;
  for (int k = tx; k < DEPTH; k += blockDim.x)
    rows[ty][k] = x[ty * DEPTH + k];
  for (int k = ty; k < DEPTH; k += blockDim.y)
    columns[k][tx] = x[4 * DEPTH + k * 6 + tx];
  __syncthreads();
  const double scale = x[own];
  double sum = 0;
  if (own < n)
    for (int k = 0; k < DEPTH; k++)
      sum += sin(scale * rows[ty][k] + tx) * columns[DEPTH - 1 - k][tx];
  __syncthreads();
  y[own] = sum;
}

int main() {
  check<correlate>(10 * DEPTH, 24, 24, 1, {6, 4});
  check<correlate>(10 * DEPTH, 24, 24, 1, {4, 3});
  check<correlate>(10 * DEPTH, 24, 15, 1, {6, 4});
}
