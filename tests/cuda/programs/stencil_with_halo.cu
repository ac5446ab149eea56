#include "../check.cuh"

constexpr int BLOCK = 32;

__device__ void smooth(const double *x, double *y, int n) {
  __shared__ double tile[BLOCK + 2];
  const int i = global_index(), at = threadIdx.x + 1;
  tile[at] = x[i] * x[i];
  if (threadIdx.x == 0) {
    tile[0] = i > 0 ? x[i - 1] : 0;
    tile[BLOCK + 1] = i + BLOCK < n ? x[i + BLOCK] : 0;
  }
  __syncthreads();
  y[i] = tile[at - 1] * tile[at + 1] - tile[at];
}

int main() { check<smooth>(96, 96, 96, 3, BLOCK); }
