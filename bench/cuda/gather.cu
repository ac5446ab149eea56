// The energy of springs between nodes, each of which has many.
// levels: -O3
// ptx-omits: malloc
#include "harness.cuh"

__device__ int end_of(int spring, int side, int nodes) { return (spring / 8 + side * (1 + spring % 8 * 37)) % nodes; }

__device__ void springs(const float *x, float *y, int n) {
  const int i = global_index();
  const float stretch = x[end_of(i, 1, n)] - x[end_of(i, 0, n)];
  y[i] = stretch * stretch;
}

DIFFERENTIATE(springs)

KERNEL(by_hand) {
  const int i = global_index(), first = end_of(i, 0, n), second = end_of(i, 1, n);
  const float stretch = x[second] - x[first], pull = 2 * stretch * dy[i];
  y[i] = stretch * stretch, dy[i] = 0;
  atomicAdd(dx + second, pull), atomicAdd(dx + first, -pull);
}

COMPARE({16, 128, 16, 2, 64}, {1 << 21, 1 << 24, 1 << 21, 1 << 16, 256})
