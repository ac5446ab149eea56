// A step of Burgers' equation.
// levels: -O3
// ptx-omits: malloc
#include "harness.cuh"

__device__ void step(const float *x, float *y, int n) {
  const int i = global_index();
  if (i > 0 && i < n - 1)
    y[i] = x[i] + 0.1f * (x[i - 1] - 2 * x[i] + x[i + 1]) - 0.05f * x[i] * (x[i + 1] - x[i - 1]);
}

DIFFERENTIATE(step)

KERNEL(by_hand) {
  step(x, y, n);
  const int i = global_index();
  if (i > 0 && i < n - 1) {
    const float seed = dy[i];
    dy[i] = 0;
    atomicAdd(dx + i - 1, seed * (0.1f + 0.05f * x[i]));
    atomicAdd(dx + i, seed * (0.8f - 0.05f * (x[i + 1] - x[i - 1])));
    atomicAdd(dx + i + 1, seed * (0.1f - 0.05f * x[i]));
  }
}

COMPARE({100, 100, 100, 2, 64}, {1 << 24, 1 << 24, 1 << 24, 1 << 16, 256})
