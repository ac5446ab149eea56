#include "../check.cuh"

__constant__ double weights[4] = {0.5, -1, 2, 0.25};
__device__ double scale = 1.5, scratch[64], parameters[2] = {2, 3}, parameter_gradient[2];

__device__ void weigh(const double *x, double *y, int) { y[threadIdx.x] = scale * weights[threadIdx.x % 4] * x[threadIdx.x] * x[0]; }

__device__ double through_scratch(double own, const double *factors) {
  scratch[threadIdx.x] = own * own * factors[0];
  __syncthreads();
  return scratch[(threadIdx.x + 1) % 64] * parameters[1];
}

__global__ void request(double *out) {
  out[threadIdx.x] = __enzyme_autodiff((void *)through_scratch, 1.0 * threadIdx.x, parameters, parameter_gradient);
  __syncthreads();
  if (threadIdx.x < 2)
    out[64 + threadIdx.x] = parameter_gradient[threadIdx.x];
}

int main() {
  check<weigh>(40, 40, 0, 1, 40);
  const OnDevice<double> out(std::vector<double>(66));
  request<<<1, 64>>>(out.data);
  const double squares = 63 * 64 * 127 / 6;
  for (int index = 0; index < 66; index++)
    expect("gradient", index, out.read()[index], index < 64 ? 12 * index : index == 64 ? 3 * squares : 2 * squares, 0);
}
