#include "../check.cuh"

__device__ void mix(const double *x, double *y) {
  __shared__ double fixed[32];
  extern __shared__ double dynamic[];
  fixed[threadIdx.x] = x[threadIdx.x] * x[0];
  dynamic[threadIdx.x] = sin(x[threadIdx.x]);
  __syncthreads();
  y[threadIdx.x] = fixed[31 - threadIdx.x] * __shfl_xor_sync(~0u, dynamic[threadIdx.x / 2], 5);
}

__global__ void values(double *m) { mix(m, m + 32); }

__global__ void tangents(double *m, double *a, double *b) {
  __enzyme_fwddiff_void((void *)mix, enzyme_width, 2, m, a, b, m + 32, a + 32, b + 32);
}

__global__ void gradients(double *m, double *a, double *b) {
  __enzyme_autodiff_void((void *)mix, enzyme_width, 2, m, a, b, m + 32, a + 32, b + 32);
}

int main() {
  const OnDevice<double> other(sample<double>(64, 4));
  for (const bool is_first : {true, false})
    check_all<double>(
        64, [](double *m) { values<<<1, 32, 256>>>(m); },
        [&](double *m, double *d) { tangents<<<1, 32, 256>>>(m, is_first ? d : other.data, is_first ? other.data : d); },
        [&](double *m, double *d) { gradients<<<1, 32, 256>>>(m, is_first ? d : other.data, is_first ? other.data : d); });
}
