// One thread's next request must not reach the shared memory that another's last one still needs.
#include "../check.cuh"

__device__ void shift(const double *x, double *y, int by) {
  __shared__ double row[48];
  row[(threadIdx.x + by) % 48] = x[threadIdx.x] * x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = row[threadIdx.x] * row[0];
  __syncthreads();
}

#define ROWS for (int at = 0; at < 144; at += 48)

__global__ void values(double *x, double *y) { ROWS shift(x + at, y + at, at / 9); }

__global__ void tangents(double *x, double *dx, double *y, double *dy) {
  ROWS __enzyme_fwddiff_void((void *)shift, x + at, dx + at, y + at, dy + at, at / 9);
}

__global__ void gradients(double *x, double *dx, double *y, double *dy) {
  ROWS __enzyme_autodiff_void((void *)shift, x + at, dx + at, y + at, dy + at, at / 9);
}

int main() {
  check_all<double>(
      288, [](double *m) { values<<<1, 48>>>(m, m + 144); },
      [](double *m, double *d) { tangents<<<1, 48>>>(m, d, m + 144, d + 144); },
      [](double *m, double *d) { gradients<<<1, 48>>>(m, d, m + 144, d + 144); });
}
