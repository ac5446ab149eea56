// Every thread stores the same result, so the primal has a race, though a harmless one. Its adjoint counts once.
// races: in the primal
#include "../check.cuh"

__device__ void square(const double *x, double *y, int) { y[blockIdx.x] = x[blockIdx.x] * x[blockIdx.x]; }

__global__ void gradient_only(double *x, double *dx, double *y, double *dy) {
  __enzyme_autodiff_void((void *)square, x, dx, y, dy, 0);
}

int main() {
  const OnDevice<double> x({3, 5}), dx({0, 0}), y({0, 0}), dy({1, 2});
  gradient_only<<<2, 64>>>(x.data, dx.data, y.data, dy.data);
  expect("gradient", 0, dx.read()[0], 6, 0);
  expect("gradient", 1, dx.read()[1], 20, 0);
}
