// The kernel finds the index, and makes the request several times.
#include "../check.cuh"

__device__ double term(const double *x, const double *weight, double scale) { return scale * x[0] * sin(*weight * x[1]); }

__device__ void add_term(const double *x, const double *weight, double *y) { *y = term(x, weight, 2); }

#define EACH(i) for (int i = global_index(); i < n; i += gridDim.x * blockDim.x)

__global__ void values(double *x, double *weight, double *y, int n) { EACH(i) add_term(x + 2 * i, weight, y + i); }

__global__ void tangents(double *x, double *dx, double *weight, double *dweight, double *y, double *dy, int n) {
  EACH(i) __enzyme_fwddiff_void((void *)add_term, x + 2 * i, dx + 2 * i, weight, dweight, y + i, dy + i);
}

__global__ void gradients(double *x, double *__restrict__ dx, double *weight, double *__restrict__ dweight, double *y,
                          double *dy, int n) {
  EACH(i) __enzyme_autodiff_void((void *)add_term, x + 2 * i, dx + 2 * i, weight, dweight, y + i, dy + i);
}

__global__ void by_value(double *out) {
  double x[] = {0.5, 1.0 + threadIdx.x}, dx[2] = {};
  const double weight = 0.25;
  out[3 * threadIdx.x] = __enzyme_autodiff((void *)term, x, dx, enzyme_const, &weight, 3.0);
  out[3 * threadIdx.x + 1] = dx[0], out[3 * threadIdx.x + 2] = dx[1];
}

int main() {
  constexpr int n = 150, weight = 2 * n, y = weight + 1;
  check_all<double>(
      y + n, [](double *m) { values<<<2, 32>>>(m, m + weight, m + y, n); },
      [](double *m, double *d) { tangents<<<2, 32>>>(m, d, m + weight, d + weight, m + y, d + y, n); },
      [](double *m, double *d) { gradients<<<2, 32>>>(m, d, m + weight, d + weight, m + y, d + y, n); });

  const OnDevice<double> out(std::vector<double>(6));
  by_value<<<1, 2>>>(out.data);
  const double wanted[] = {0.5 * sin(0.5), 3 * sin(0.5), 3 * 0.5 * 0.25 * cos(0.5)};
  for (int index = 0; index < 3; index++)
    expect("gradient", index, out.read()[3 + index], wanted[index], 1e-14);
}
