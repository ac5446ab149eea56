// ptx-has: .local
// ptx-omits: malloc
#include "../check.cuh"

__device__ void iterate(const double *x, double *y, int) {
  double state = x[global_index()];
  for (int step = 0; step < 40; step++)
    state = 0.9 * state + 0.1 * state * state * x[step];
  y[global_index()] = state;
}

int main() { check<iterate>(64, 64, 0, 2, 32); }
