// A wavefront's lanes leave a loop with a shuffle at different times.
// needs-amd: lanes in lockstep
// expect-abort: lanes_out_of_step.cu:10
// expect-abort: lanes that shuffle here leave their loop at different times
#include "../check.cuh"

__device__ void ragged(const double *x, double *y, int) {
  double own = x[threadIdx.x];
  for (unsigned round = 0; round <= threadIdx.x; round++)
    own *= __shfl(own, 1);
  y[threadIdx.x] = own;
}

int main() { check<ragged>(2, 2, 0, 1, 2); }
