// needs-nvidia: __syncwarp
#include "../check.cuh"

__device__ void rotate(const double *x, double *y, int n) {
  __shared__ double ring[64];
  const int next = threadIdx.x / 32 * 32 + (threadIdx.x + 1) % 32;
  double own = x[threadIdx.x];
  for (int round = 0; round < n; round++) {
    ring[threadIdx.x] = own;
    __syncwarp();
    own = sin(own + ring[next]);
    __syncwarp();
  }
  y[threadIdx.x] = own;
}

int main() { check<rotate>(64, 64, 3, 1, 64); }
