/* Carries out orders by calling the library as the program does: through CBLAS, or by the Fortran names. */

#include "base/names.h"
#include "libraries/blas/arguments.h"
#include "libraries/blas/numbers.h"
#include "libraries/blas/orders.h"

#include <stddef.h>

/* A `long` serves a library with integers of either width: its low half is an `int`. */

#define CBLAS(name) JOIN(cblas_, JOIN(LETTER, name))
#define BLAS(name) JOIN(LETTER, name##_)

#if IS_COMPLEX
typedef const Scalar *Factor;
#define FACTOR_OF(number) &number
#else
typedef Scalar Factor;
#define FACTOR_OF(number) number
#endif

Scalar CBLAS(dot)(long, Scalar *, long, Scalar *, long);
void CBLAS(axpy)(long, Scalar, Scalar *, long, Scalar *, long);
void CBLAS(gemv)(long, long, long, long, Scalar, Scalar *, long, Scalar *, long, Scalar, Scalar *, long);
void CBLAS(ger)(long, long, long, Scalar, Scalar *, long, Scalar *, long, Scalar *, long);
void CBLAS(gemm)(long, long, long, long, long, long, Factor, Scalar *, long, Scalar *, long, Factor, Scalar *, long);
typedef void Triangular(long, long, long, long, long, long, long, Factor, Scalar *, long, Scalar *, long);
Triangular CBLAS(trmm), CBLAS(trsm);

void OWN(through_cblas)(Order *o) {
  const int turn_a = NO_TRANSPOSE + o->turns_a, turn_b = NO_TRANSPOSE + o->turns_b;
  const Scalar one = 1;
  switch (o->operation) {
  case FOURIER:
    __builtin_unreachable();
#if IS_COMPLEX
  default:
    return;
#else
  case DOT:
    *o->c += o->alpha * CBLAS(dot)(o->k, o->a, o->lda, o->b, o->ldb);
    return;
  case AXPY:
    return CBLAS(axpy)(o->m, o->alpha, o->a, o->lda, o->c, o->ldc);
  case GEMV:
    return CBLAS(gemv)(COLUMN_MAJOR, turn_a, o->turns_a ? o->k : o->m, o->turns_a ? o->m : o->k, o->alpha, o->a, o->lda,
                       o->b, o->ldb, 1, o->c, o->ldc);
  case GER:
    return CBLAS(ger)(COLUMN_MAJOR, o->m, o->n, o->alpha, o->a, o->lda, o->b, o->ldb, o->c, o->ldc);
#endif
  case GEMM:
    return CBLAS(gemm)(COLUMN_MAJOR, turn_a, turn_b, o->m, o->n, o->k, FACTOR_OF(o->alpha), o->a, o->lda, o->b, o->ldb,
                       FACTOR_OF(one), o->c, o->ldc);
  case TRMM:
  case TRSM:
    return (o->operation == TRMM ? CBLAS(trmm) : CBLAS(trsm))(
        COLUMN_MAJOR, LEFT + o->is_right, LOWER_PART - o->is_upper, turn_a, NON_UNIT + o->is_unit, o->m, o->n,
        FACTOR_OF(o->alpha), o->a, o->lda, o->b, o->ldb);
  }
}

/* The length of each letter comes last. */
typedef const char *Letter;
Scalar BLAS(dot)(long *, Scalar *, long *, Scalar *, long *);
void BLAS(axpy)(long *, Scalar *, Scalar *, long *, Scalar *, long *);
void BLAS(gemv)(Letter, long *, long *, Scalar *, Scalar *, long *, Scalar *, long *, Scalar *, Scalar *, long *,
                size_t);
void BLAS(ger)(long *, long *, Scalar *, Scalar *, long *, Scalar *, long *, Scalar *, long *);
void BLAS(gemm)(Letter, Letter, long *, long *, long *, Scalar *, Scalar *, long *, Scalar *, long *, Scalar *,
                Scalar *, long *, size_t, size_t);
typedef void FortranTriangular(Letter, Letter, Letter, Letter, long *, long *, Scalar *, Scalar *, long *, Scalar *,
                               long *, size_t, size_t, size_t, size_t);
FortranTriangular BLAS(trmm), BLAS(trsm);

void OWN(through_fortran)(Order *o) {
  const Letter turn_a = o->turns_a ? "T" : "N", turn_b = o->turns_b ? "T" : "N";
  Scalar one = 1;
  switch (o->operation) {
  case FOURIER:
    __builtin_unreachable();
#if IS_COMPLEX
  default:
    return;
#else
  case DOT:
    *o->c += o->alpha * BLAS(dot)(&o->k, o->a, &o->lda, o->b, &o->ldb);
    return;
  case AXPY:
    return BLAS(axpy)(&o->m, &o->alpha, o->a, &o->lda, o->c, &o->ldc);
  case GEMV:
    return BLAS(gemv)(turn_a, o->turns_a ? &o->k : &o->m, o->turns_a ? &o->m : &o->k, &o->alpha, o->a, &o->lda, o->b,
                      &o->ldb, &one, o->c, &o->ldc, 1);
  case GER:
    return BLAS(ger)(&o->m, &o->n, &o->alpha, o->a, &o->lda, o->b, &o->ldb, o->c, &o->ldc);
#endif
  case GEMM:
    return BLAS(gemm)(turn_a, turn_b, &o->m, &o->n, &o->k, &o->alpha, o->a, &o->lda, o->b, &o->ldb, &one, o->c, &o->ldc,
                      1, 1);
  case TRMM:
  case TRSM:
    return (o->operation == TRMM ? BLAS(trmm) : BLAS(trsm))(o->is_right ? "R" : "L", o->is_upper ? "U" : "L", turn_a,
                                                            o->is_unit ? "U" : "N", &o->m, &o->n, &o->alpha, o->a,
                                                            &o->lda, o->b, &o->ldb, 1, 1, 1, 1);
  }
}
