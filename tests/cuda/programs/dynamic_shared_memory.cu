#include "../check.cuh"

__device__ void mirror(const double *x, double *y, int) {
  extern __shared__ double values[];
  extern __shared__ char bytes[];
  int *partners = reinterpret_cast<int *>(bytes + blockDim.x * sizeof(double));
  values[threadIdx.x] = sin(x[global_index()]);
  partners[threadIdx.x] = (7 * threadIdx.x + 3) % 11;
  __syncthreads();
  y[global_index()] = values[blockDim.x - 1 - threadIdx.x] * values[partners[(threadIdx.x + 1) % blockDim.x]];
}

int main() { check<mirror>(80, 80, 80, 2, 40, 40 * 12); }
