// Stands in for cuBLAS, by the definitions in its manual.
#include "runner.h"

#include <algorithm>

namespace {

template <class Real> Real at(const Real *matrix, int stride, int operation, int row, int column) {
  return operation ? matrix[column + row * stride] : matrix[row + column * stride];
}

// As in BLAS, what is scaled by zero is not read.
template <class Real> Real scaled(const Real *factor, Real number) { return *factor == 0 ? 0 : *factor * number; }

void expect_stride(int stride, int rows) {
  if (stride < std::max(rows, 1))
    stop("cuBLAS is given a stride that is too short");
}

} // namespace

#define ROUTINES(S, Real)                                                                                              \
  int cublas##S##gemm_v2(void *, int ta, int tb, int m, int n, int k, const Real *alpha, const Real *a, int lda,       \
                         const Real *b, int ldb, const Real *beta, Real *c, int ldc) {                                 \
    const Access access;                                                                                               \
    expect_stride(lda, ta ? k : m), expect_stride(ldb, tb ? n : k), expect_stride(ldc, m);                             \
    for (int j = 0; j < n; j++)                                                                                        \
      for (int i = 0; i < m; i++) {                                                                                    \
        Real sum = 0;                                                                                                  \
        for (int l = 0; l < k; l++)                                                                                    \
          sum += at(a, lda, ta, i, l) * at(b, ldb, tb, l, j);                                                          \
        c[i + j * ldc] = scaled(alpha, sum) + scaled(beta, c[i + j * ldc]);                                            \
      }                                                                                                                \
    return 0;                                                                                                          \
  }                                                                                                                    \
  int cublas##S##gemmStridedBatched(void *, int ta, int tb, int m, int n, int k, const Real *alpha, const Real *a,     \
                                    int lda, long da, const Real *b, int ldb, long db, const Real *beta, Real *c,      \
                                    int ldc, long dc, int count) {                                                     \
    for (int index = 0; index < count; index++)                                                                        \
      cublas##S##gemm_v2(nullptr, ta, tb, m, n, k, alpha, a + index * da, lda, b + index * db, ldb, beta,              \
                         c + index * dc, ldc);                                                                         \
    return 0;                                                                                                          \
  }                                                                                                                    \
  int cublas##S##geam(void *, int ta, int tb, int m, int n, const Real *alpha, const Real *a, int lda,                 \
                      const Real *beta, const Real *b, int ldb, Real *c, int ldc) {                                    \
    const Access access;                                                                                               \
    expect_stride(lda, ta ? n : m), expect_stride(ldb, tb ? n : m), expect_stride(ldc, m);                             \
    for (int j = 0; j < n; j++)                                                                                        \
      for (int i = 0; i < m; i++)                                                                                      \
        c[i + j * ldc] = scaled(alpha, at(a, lda, ta, i, j)) + scaled(beta, at(b, ldb, tb, i, j));                     \
    return 0;                                                                                                          \
  }                                                                                                                    \
  int cublas##S##gemv_v2(void *, int ta, int m, int n, const Real *alpha, const Real *a, int lda, const Real *x,       \
                         int incx, const Real *beta, Real *y, int incy) {                                              \
    return cublas##S##gemm_v2(nullptr, 0, !ta, 1, ta ? n : m, ta ? m : n, alpha, x, incx, a, lda, beta, y, incy);      \
  }                                                                                                                    \
  int cublas##S##axpy_v2(void *, int n, const Real *alpha, const Real *x, int incx, Real *y, int incy) {               \
    const Real one = 1;                                                                                                \
    return cublas##S##geam(nullptr, 0, 0, 1, n, alpha, x, incx, &one, y, incy, y, incy);                               \
  }                                                                                                                    \
  int cublas##S##dot_v2(void *, int n, const Real *x, int incx, const Real *y, int incy, Real *result) {               \
    const Real one = 1, zero = 0;                                                                                      \
    return cublas##S##gemm_v2(nullptr, 0, 1, 1, 1, n, &one, x, incx, y, incy, &zero, result, 1);                       \
  }

extern "C" {
ROUTINES(S, float)
ROUTINES(D, double)
int cublasCreate_v2(void **handle) { return *handle = handle, 0; }
int cublasDestroy_v2(void *) { return 0; }
}
