#include "../check.cuh"

__device__ __noinline__ double rounded(double x) { return floor(x * 1024) / 1024; }
__device__ double rounded_tangent(double, double dx) { return dx; }
__device__ void *__enzyme_register_derivative_rounded[] = {(void *)rounded, (void *)rounded_tangent};

__device__ double quartic(double x) {
  double power = 1;
  for (int factor = 0; factor < 4; factor++)
    power *= x;
  return power;
}

__device__ double slope(double x) { return __enzyme_autodiff((void *)quartic, x); }
__device__ double with_rule(double x) { return x * rounded(x); }

__global__ void request(double *out) {
  out[threadIdx.x] = __enzyme_fwddiff((void *)slope, 1.0 + threadIdx.x, 1.0);
  out[2 + threadIdx.x] = __enzyme_fwddiff((void *)with_rule, 1.0 + threadIdx.x, 1.0);
}

int main() {
  const OnDevice<double> out(std::vector<double>(4));
  request<<<1, 2>>>(out.data);
  const double wanted[] = {12, 48, 2, 4};
  for (int index = 0; index < 4; index++)
    expect("derivative", index, out.read()[index], wanted[index], 0);
}
