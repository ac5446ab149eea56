#include "../check.cuh"

__device__ void neighbours(double *x, double *, int n) {
  double sum = 0;
  for (int j = 0; j < n; j++)
    sum += x[j] * x[(j + threadIdx.x) % n];
  __syncthreads();
  x[threadIdx.x] = 0.1 * sum;
}

__device__ void strided(double *x, double *y, int n) {
  for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) {
    x[i] = x[i] * y[i];
    y[i] = cos(x[i]) * y[i];
  }
}

int main() {
  check<neighbours>(40, 1, 40, 1, 40);
  check<strided>(300, 300, 300, 2, 32);
}
