/* An order is a call of BLAS that a derivative makes. All derivatives need only these few products and solutions. */

#pragma once

#include "base/context.h"
#include "libraries/blas/numbers.h"

enum Operation { DOT, AXPY, GEMV, GER, GEMM, TRMM, TRSM, FOURIER };

/* A call of the library, on matrices in columns. A vector's step stands for its leading dimension. Complex numbers
 * only meet the last four. A Fourier transform is of the columns of `c`, and is the inverse if `a` is turned. */
typedef struct {
  enum Operation operation;
  _Bool turns_a, turns_b, is_right, is_upper, is_unit;
  long m, n, k;
  Scalar alpha, *a, *b, *c;
  long lda, ldb, ldc;
} Order;

typedef struct {
  Context *context;
  void (*library)(Order *);
} Worker;
