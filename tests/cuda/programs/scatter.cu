#include "../check.cuh"

__device__ void scatter(const double *x, double *y, int) {
  const int i = global_index();
  atomicAdd(y + i * i % 7, x[i] * x[i]);
}

__device__ void histogram(const double *x, double *y, int) {
  __shared__ double bins[4];
  if (threadIdx.x < 4)
    bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(bins + threadIdx.x % 3, exp(x[global_index()]));
  __syncthreads();
  if (threadIdx.x < 4)
    atomicAdd(y + threadIdx.x, 0.01 * bins[threadIdx.x] * bins[0]);
}

int main() {
  check<scatter>(80, 7, 80, 2, 40);
  check<histogram>(80, 4, 80, 2, 40);
}
