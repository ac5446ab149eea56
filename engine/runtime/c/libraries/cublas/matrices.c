/* Each thread has a handle of its own for derivatives, since the program's may be gone by the reverse sweep. */

#include "libraries/cublas/matrices.h"

#include "base/guards.h"
#include "base/names.h"
#include "base/real.h"
#include "gpu/cuda.h"
#include "gpu/memory.h"

#include <stddef.h>

#if REAL_BYTES == 4
#define CUBLAS(name) cublasS##name
#else
#define CUBLAS(name) cublasD##name
#endif

int cublasCreate_v2(void **handle);
int CUBLAS(gemm_v2)(void *, int, int, int, int, int, const Real *, const Real *, int, const Real *, int, const Real *,
                    Real *, int);
int CUBLAS(geam)(void *, int, int, int, int, const Real *, const Real *, int, const Real *, const Real *, int, Real *,
                 int);
int CUBLAS(dot_v2)(void *, int, const Real *, int, const Real *, int, Real *);

static void expect_done(int status) {
  PUBLIC(fail_if)(status, "error: CUDA or cuBLAS has failed within a derivative [E403]");
}

void await_device(void) { expect_done(cudaDeviceSynchronize()); }

static void *own_handle(void) {
  static _Thread_local void *handle;
  if (!handle)
    expect_done(cublasCreate_v2(&handle));
  return handle;
}

Matrix transposed(Matrix it) { return (Matrix){it.data, it.columns, it.rows, it.stride, !it.is_transposed}; }

void multiply_add(Real factor, Matrix left, const Matrix *right, Real kept, Matrix to) {
  if (to.is_transposed) {
    const Matrix last = transposed(left);
    multiply_add(factor, right ? transposed(*right) : last, right ? &last : NULL, kept, transposed(to));
  } else if (right) {
    expect_done(CUBLAS(gemm_v2)(own_handle(), left.is_transposed, right->is_transposed, to.rows, to.columns,
                                left.columns, &factor, left.data, left.stride, right->data, right->stride, &kept,
                                to.data, to.stride));
  } else {
    expect_done(CUBLAS(geam)(own_handle(), left.is_transposed, 0, to.rows, to.columns, &factor, left.data, left.stride,
                             &kept, to.data, to.stride, to.data, to.stride));
  }
}

Matrix new_product(Matrix left, const Matrix *right) {
  Matrix product = {NULL, left.rows, right ? right->columns : left.columns, left.rows ?: 1, 0};
  product.data = PUBLIC(gpu_allocate_device)(sizeof(Real) * product.stride * (product.columns ?: 1));
  expect_done(!product.data);
  multiply_add(1, left, right, 0, product);
  return product;
}

Real weigh(Matrix weights, Matrix left, const Matrix *right) {
  const Matrix one = new_product(weights, NULL), other = new_product(left, right);
  Real sum;
  expect_done(CUBLAS(dot_v2)(own_handle(), one.rows * one.columns, one.data, 1, other.data, 1, &sum));
  PUBLIC(gpu_free_device)(one.data);
  PUBLIC(gpu_free_device)(other.data);
  return sum;
}
