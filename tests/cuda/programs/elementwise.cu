// With `__restrict__` shadows and an index of its own, a thread needs no atomic and no tape.
// ptx-omits: atom.
// ptx-omits: .local
#define RESTRICT __restrict__
#include "../check.cuh"

__device__ void pairs(const double *x, double *y, int n) {
  const int i = global_index();
  if (i < n)
    y[i] += x[2 * i] * x[2 * i + 1];
}

int main() { check<pairs>(140, 70, 70, 2, 48); }
