// The tiles are loaded again in the reverse sweep, so nothing is taped.
// ptx-omits: malloc
// ptx-has: __enzyme_stage
#include "../check.cuh"

constexpr int TILE = 8;

__device__ void product(const double *x, double *c, int n) {
  const double *a = x, *b = x + n * n;
  __shared__ double as[TILE][TILE], bs[TILE][TILE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
  double sum = 0;
  for (int start = 0; start < n; start += TILE) {
    if (row < n && start + tx < n)
      as[ty][tx] = a[row * n + start + tx];
    else
      as[ty][tx] = 0;
    bs[ty][tx] = column < n && start + ty < n ? b[(start + ty) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; k++)
      sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  if (row < n && column < n)
    c[row * n + column] = sum;
}

int main() { check<product>(2 * 13 * 13, 13 * 13, 13, {2, 2}, {TILE, TILE}); }
