// The tape outgrows the thread's frame, and then the heap.
// expect-abort: the tape of a derivative has used up the device's heap
// expect-abort: enough room
#include "../check.cuh"

__device__ double power(double base, int exponent) { return exponent ? sin(base) * power(base + 0.1, exponent - 1) : 1; }

__device__ void iterate(const double *x, double *y, int n) {
  double state = x[threadIdx.x];
  for (int step = 0; step < n + threadIdx.x; step++)
    state += 0.001 * sin(state) * power(state, step % 3);
  y[threadIdx.x] = state;
}

int main() {
  succeed(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 8 << 20));
  check<iterate>(8, 8, 300, 1, 8);
  puts("enough room"), fflush(stdout);
  const OnDevice<double> x(sample<double>(4, 1));
  gradient<double, iterate><<<1, 1>>>(x.data, x.data + 1, x.data + 2, x.data + 3, 1 << 22);
  x.read();
}
