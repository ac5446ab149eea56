#include "../check.cuh"

template <class Real> __device__ void sum_down(const Real *x, Real *y, int) {
  Real sum = x[global_index()] * x[global_index()];
  for (int offset = WARP / 2; offset > 0; offset /= 2)
    sum += __shfl_down_sync(~0u, sum, offset);
  if (threadIdx.x % WARP == 0)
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
  check<sum_down<double>>(2 * WARP, 1, 0, 1, 2 * WARP);
  check<sum_down<float>, float>(WARP, 1, 0, 1, WARP);
  check<softmax>(64, 64, 64, 2, 32);
}
