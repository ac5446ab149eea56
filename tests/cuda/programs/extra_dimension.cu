// expect-abort: the kernel is launched along a dimension whose index it never reads
#include "../check.cuh"

__device__ void square(const double *x, double *y, int) { y[global_index()] = x[global_index()] * x[global_index()]; }

int main() {
  const OnDevice<double> m(sample<double>(16, 1));
  gradient<double, square><<<1, dim3(4, 2)>>>(m.data, m.data + 4, m.data + 8, m.data + 12, 0);
  m.read();
}
