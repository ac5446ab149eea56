// Shadows pass the 48 KB of static shared memory, and a block is too large for a kernel with many registers.
// ptx-has: .maxntid 1024
// needs-nvidia: more than 64 KB of shared memory
#include "../check.cuh"

__device__ void large_tile(const double *x, double *y, int n) {
  __shared__ double tile[4096];
  extern __shared__ double edge[];
  for (int i = threadIdx.x; i < 4096; i += blockDim.x)
    tile[i] = x[i % n] * x[threadIdx.x];
  edge[threadIdx.x] = sin(x[threadIdx.x]);
  __syncthreads();
  y[threadIdx.x] = tile[4095 - threadIdx.x] * tile[7 * threadIdx.x] * edge[(threadIdx.x + 1) % n];
}

__global__ void squares(const double *x, double *y) { y[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x]; }

void large_block(const double *x, double *y, int n) { squares<<<1, n>>>(x, y); }

int main() {
  check<large_tile>(32, 32, 32, 1, 32, 8 * 32);
  check_on_host<large_block>(288, 288, 288);
}
