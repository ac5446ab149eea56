// ptx-omits: malloc
#define RESTRICT __restrict__
#include "../check.cuh"

__device__ void line(const double *x, double *y, int n) {
  const int i = global_index();
  if (i > 0 && i < n - 1)
    y[i] = x[i] + 0.1 * x[i - 1] * x[i + 1];
}

__device__ void plane(const double *x, double *y, int n) {
  const int column = global_index(), row = blockIdx.y * blockDim.y + threadIdx.y, at = row * n + column;
  if (row > 0 && column > 0 && row < n - 1 && column < n - 1)
    y[at] = x[at] * (x[at - 1] + x[at + 1] + x[at - n] + x[at + n] - 4 * x[at]);
}

int main() {
  check<line>(90, 90, 90, 3, 32);
  check<plane>(100, 100, 10, {2, 3}, {8, 4});
}
