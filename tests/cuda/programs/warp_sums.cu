#include "../check.cuh"

template <class Real> __device__ void sum_down(const Real *x, Real *y, int) {
  Real sum = x[global_index()] * x[global_index()];
  for (int offset = 16; offset > 0; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset);
  if (threadIdx.x % 32 == 0)
    atomicAdd(y, sum);
}

__device__ void softmax(const double *x, double *y, int) {
  const double own = x[global_index()];
  double largest = own;
  for (int mask = 8; mask > 0; mask /= 2)
    largest = fmax(largest, __shfl_xor_sync(~0u, largest, mask, 16));
  double sum = exp(own - largest);
  for (int mask = 8; mask > 0; mask /= 2)
    sum += __shfl_xor_sync(~0u, sum, mask, 16);
  y[global_index()] = exp(own - largest) / sum;
}

int main() {
  check<sum_down<double>>(64, 1, 64, 1, 64);
  check<sum_down<float>, float>(32, 1, 32, 1, 32);
  check<softmax>(64, 64, 64, 2, 32);
}
