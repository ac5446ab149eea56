#include "../check.cuh"

__constant__ int sources[12];

__device__ void gather(const double *x, double *y, int n) {
  const int i = global_index();
  if (i < n)
    y[i] = x[sources[i % 12]] * __ldg(x + i * i % 5);
}

int main() {
  const int repeated[12] = {0, 0, 3, 9, 3, 3, 1, 8, 0, 2, 9, 9};
  succeed(cudaMemcpyToSymbol(sources, repeated, sizeof repeated));
  check<gather>(10, 70, 70, 2, 40);
}
