// Threads return while others go on to barriers and shuffles.
// races: a thread that ends orders no memory on the runner
// needs-nvidia: lanes that wait for each other
#include "../check.cuh"

__device__ void loads_halo_only(const double *x, double *y, int n) {
  __shared__ double tile[64];
  tile[threadIdx.x] = sin(x[threadIdx.x]);
  if (threadIdx.x >= n)
    return;
  __syncthreads();
  y[threadIdx.x] = tile[threadIdx.x] * tile[threadIdx.x + 9];
}

__device__ void halves_each_round(const double *x, double *y, int n) {
  __shared__ double products[64];
  double own = x[threadIdx.x];
  for (int half = n; half > 0; half /= 2) {
    products[threadIdx.x] = own;
    if (threadIdx.x >= half)
      return;
    __syncthreads();
    own = sin(own + products[threadIdx.x + half]) + __shfl_sync(~0u, own, 0);
    __syncthreads();
  }
  y[0] = own;
}

__device__ void leaves_between_shuffles(const double *x, double *y, int n) {
  double own = x[threadIdx.x];
  own *= __shfl_down_sync(~0u, own, 16);
  if (threadIdx.x >= n)
    return;
  y[threadIdx.x] = own * __shfl_xor_sync(~0u, own, 1);
}

int main() {
  check<loads_halo_only>(64, 64, 40, 1, 64);
  check<halves_each_round>(64, 1, 32, 1, 64);
  check<leaves_between_shuffles>(32, 32, 16, 1, 32);
}
