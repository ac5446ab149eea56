#include "../check.cuh"

__device__ void scan(const double *x, double *y, int) {
  double product = 1 + 0.1 * x[threadIdx.x];
  for (unsigned offset = 1; offset < 8; offset *= 2) {
    const double before = __shfl_up_sync(~0u, product, offset, 8);
    product *= threadIdx.x % 8 >= offset ? before : 1;
  }
  y[threadIdx.x] = product;
}

// The second warp is not full.
__device__ void broadcast(const double *x, double *y, int n) {
  [[maybe_unused]] const auto mask = __ballot_sync(~0u, threadIdx.x < n);
  if (threadIdx.x < n) {
    const double own = x[threadIdx.x];
    y[threadIdx.x] = own * __shfl_sync(mask, own, 2) + __shfl_sync(mask, own * own, 1, 4);
  }
}

__device__ void any_lanes(const double *x, double *y, int) {
  const double own = x[threadIdx.x];
  y[threadIdx.x] = __shfl_sync(~0u, own, threadIdx.x * threadIdx.x) * __shfl_down_sync(~0u, own, threadIdx.x % 5);
}

int main() {
  check<scan>(WARP, WARP, 0, 1, WARP);
  check<broadcast>(WARP + 12, WARP + 12, WARP + 12, 1, 2 * WARP);
  check<any_lanes>(WARP, WARP, 0, 1, WARP);
}
