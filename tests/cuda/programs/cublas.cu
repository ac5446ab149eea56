// cuBLAS's products within a host request, with active factors and operands that are overwritten afterwards.
// needs-cublas: Create_v2 Destroy_v2 Dgemm_v2 Dgemv_v2 Daxpy_v2 Ddot_v2 Dgeam DgemmStridedBatched
// needs-nvidia: cuBLAS
#include "../check.cuh"

extern "C" {
int cublasCreate_v2(void **), cublasDestroy_v2(void *);
int cublasDgemm_v2(void *, int, int, int, int, int, const double *, const double *, int, const double *, int, const double *, double *, int);
int cublasDgemmStridedBatched(void *, int, int, int, int, int, const double *, const double *, int, long, const double *, int, long, const double *, double *, int, long, int);
int cublasDgemv_v2(void *, int, int, int, const double *, const double *, int, const double *, int, const double *, double *, int);
int cublasDaxpy_v2(void *, int, const double *, const double *, int, double *, int);
int cublasDdot_v2(void *, int, const double *, int, const double *, int, double *);
}

__global__ void sines(double *x) { x[threadIdx.x] = sin(x[threadIdx.x]); }

void products(double *x, double *y, int operations) {
  void *handle;
  double alpha, beta;
  cublasCreate_v2(&handle);
  cublasDdot_v2(handle, 4, x, 2, y, 1, &alpha);
  cublasDdot_v2(handle, 3, x, 1, x, 3, &beta);
  cublasDgemm_v2(handle, operations & 1, operations >> 1, 2, 3, 4, &alpha, x, 4, x + 16, 4, &beta, y, 3);
  sines<<<1, 32>>>(x);
  cublasDgemv_v2(handle, operations & 1, 3, 2, &beta, y, 3, x, 2, &alpha, x + 16, 3);
  cublasDaxpy_v2(handle, 4, &alpha, x + 16, 3, y, 2);
  cublasDgemmStridedBatched(handle, operations >> 1, operations & 1, 2, 2, 3, &beta, x, 3, 10, x + 20, 3, 0, &alpha, y, 2, 4, 2);
  cublasDestroy_v2(handle);
}

int main() {
  for (int operations = 0; operations < 4; operations++)
    check_on_host<products>(32, 9, operations);
}
