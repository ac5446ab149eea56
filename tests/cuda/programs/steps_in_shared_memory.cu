// Threads hand values on from one step to the next, and all decide together when to stop.
#include "../check.cuh"

__device__ void diffuse(const double *x, double *y, int n) {
  if (threadIdx.x >= n)
    return;
  __shared__ double field[2][2 * WARP];
  const int at = threadIdx.x;
  field[0][at] = x[at];
  int now = 0, steps = 0;
  while (__syncthreads_or(steps++ < at % 5)) {
    field[1 - now][at] = field[now][at] + 0.2 * field[now][(at + 1) % n] * field[now][(at + n - 1) % n];
    now = 1 - now;
  }
  y[at] = field[now][at];
}

int main() { check<diffuse>(WARP + 16, WARP + 16, WARP + 16, 1, 2 * WARP); }
