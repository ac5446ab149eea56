/* A derivative calls the library as the program does: through CBLAS, or by the Fortran names. */

#define CBLAS(name) JOIN(cblas_, JOIN(LETTER, name))
#define BLAS(name) JOIN(LETTER, name##_)

enum { ROW_MAJOR = 101, COLUMN_MAJOR, NO_TRANSPOSE = 111, TRANSPOSE, CONJUGATE_TRANSPOSE };
enum { UPPER_PART = 121, LOWER_PART, NON_UNIT = 131, UNIT_DIAGONAL, LEFT = 141, RIGHT };

Real CBLAS(dot)(int, Real *, int, Real *, int);
void CBLAS(axpy)(int, Real, Real *, int, Real *, int);
void CBLAS(gemv)(int, int, int, int, Real, Real *, int, Real *, int, Real, Real *, int);
void CBLAS(ger)(int, int, int, Real, Real *, int, Real *, int, Real *, int);
void CBLAS(gemm)(int, int, int, int, int, int, Real, Real *, int, Real *, int, Real, Real *, int);
typedef void Triangular(int, int, int, int, int, int, int, Real, Real *, int, Real *, int);
Triangular CBLAS(trmm), CBLAS(trsm);

void OWN(through_cblas)(Order *o) {
  const int turn_a = NO_TRANSPOSE + o->turns_a, turn_b = NO_TRANSPOSE + o->turns_b;
  switch (o->operation) {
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
  case GEMM:
    return CBLAS(gemm)(COLUMN_MAJOR, turn_a, turn_b, o->m, o->n, o->k, o->alpha, o->a, o->lda, o->b, o->ldb, 1, o->c,
                       o->ldc);
  case TRMM:
  case TRSM:
    return (o->operation == TRMM ? CBLAS(trmm) : CBLAS(trsm))(COLUMN_MAJOR, LEFT + o->is_right,
                                                              LOWER_PART - o->is_upper, turn_a, NON_UNIT + o->is_unit,
                                                              o->m, o->n, o->alpha, o->a, o->lda, o->b, o->ldb);
  }
}

/* The low half of a `long` is an `int`. The length of each letter comes last. */
typedef const char *Letter;
Real BLAS(dot)(long *, Real *, long *, Real *, long *);
void BLAS(axpy)(long *, Real *, Real *, long *, Real *, long *);
void BLAS(gemv)(Letter, long *, long *, Real *, Real *, long *, Real *, long *, Real *, Real *, long *, size_t);
void BLAS(ger)(long *, long *, Real *, Real *, long *, Real *, long *, Real *, long *);
void BLAS(gemm)(Letter, Letter, long *, long *, long *, Real *, Real *, long *, Real *, long *, Real *, Real *, long *,
                size_t, size_t);
typedef void FortranTriangular(Letter, Letter, Letter, Letter, long *, long *, Real *, Real *, long *, Real *, long *,
                               size_t, size_t, size_t, size_t);
FortranTriangular BLAS(trmm), BLAS(trsm);

void OWN(through_fortran)(Order *o) {
  const Letter turn_a = o->turns_a ? "T" : "N", turn_b = o->turns_b ? "T" : "N";
  Real one = 1;
  switch (o->operation) {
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
