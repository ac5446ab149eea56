// ptx-omits: malloc
#include "../check.cuh"

template <class Combine> __device__ double reduce(double own, Combine combine) {
  __shared__ double partial[64];
  partial[threadIdx.x] = own;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half >>= 1) {
    if (threadIdx.x < half)
      partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + half]);
    __syncthreads();
  }
  return partial[0];
}

__device__ void sum(const double *x, double *y, int n) {
  const int i = global_index();
  const double total = reduce(i < n ? x[i] * x[i] : 0, [](double a, double b) { return a + b; });
  if (threadIdx.x == 0)
    y[blockIdx.x] = total;
}

__device__ void product(const double *x, double *y, int) {
  const double total = reduce(1 + 0.2 * x[global_index()], [](double a, double b) { return a * b; });
  if (threadIdx.x == 0)
    y[blockIdx.x] = total;
}

int main() {
  check<sum>(100, 2, 100, 2, 64);
  check<product>(128, 2, 128, 2, 64);
}
