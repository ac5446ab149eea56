/* What each routine of BLAS and LAPACK does, stated once for its hook and for its model. Layouts, sides and
 * transposes are only ways to view a matrix. */

#include "abi/matrices.h"
#include "libraries/blas/arguments.h"
#include "libraries/blas/call.h"
#include "libraries/blas/verbs.h"
#include "libraries/blas/views.h"

/* The engine must see each array of a model apart, so no helper stays a call there. */
#if IS_MODEL
#pragma clang attribute push(INLINE, apply_to = function)
#endif

static inline void dot(Call *call, _Bool conjugates) {
  const long n = INTEGER;
  const Matrix x = VECTOR(n), y = VECTOR(n), result = SCALAR;
  updated(call, NUMBER(1), conjugate_if(conjugates, flipped(x)), y, NUMBER(0), result);
}

static inline void scal(Call *call, _Bool is_real) {
  const long n = INTEGER;
  const Matrix alpha = ARRAY(scalar(READER, is_real)), x = VECTOR(n);
  if (x.value.down > 0)
    scaled(call, alpha, x);
}

static inline void norm(Call *call, _Bool is_euclidean) {
  const long n = INTEGER;
  const Matrix x = VECTOR(n), result = REAL_SCALAR;
  measured(call, is_euclidean, x, result);
}

static inline void ger(Call *call, _Bool conjugates) {
  LAYOUT;
  const long m = INTEGER, n = INTEGER;
  const Matrix alpha = SCALAR, x = VECTOR(m), y = VECTOR(n), a = MATRIX(m, n);
  updated(call, alpha, x, conjugate_if(conjugates, flipped(y)), NUMBER(1), a);
}

static inline void symv(Call *call, enum Rest rest) {
  LAYOUT;
  const enum Part part = PART;
  const long n = INTEGER;
  const Matrix alpha = SCALAR, a = MATRIX(n, n), x = VECTOR(n), beta = SCALAR, y = VECTOR(n);
  updated(call, alpha, shaped(a, part, rest), x, beta, y);
}

static inline void symm(Call *call, enum Rest rest) {
  LAYOUT;
  const _Bool is_right = IS_RIGHT;
  const enum Part part = PART;
  const long m = INTEGER, n = INTEGER, order = is_right ? n : m;
  const Matrix alpha = SCALAR, a = MATRIX(order, order), b = MATRIX(m, n), beta = SCALAR, c = MATRIX(m, n);
  updated(call, alpha, flipped_if(is_right, shaped(a, part, rest)), flipped_if(is_right, b), beta,
          flipped_if(is_right, c));
}

static inline void syrk(Call *call, _Bool is_hermitian) {
  LAYOUT;
  const enum Part part = PART;
  const enum Turn how = TURN;
  const long n = INTEGER, k = INTEGER;
  const Matrix alpha = ARRAY(scalar(READER, is_hermitian)), a = FACTOR(how, n, k);
  const Matrix beta = ARRAY(scalar(READER, is_hermitian)), c = MATRIX(n, n);
  updated(call, alpha, a, conjugate_if(is_hermitian, flipped(a)), beta, shaped(c, part, ZEROS));
  if (is_hermitian)
    scaled(call, NUMBER(0), imaginary_diagonal(c));
}

/* A vector is a matrix of one column, on the left and with no factor. */
static inline void triangular(Call *call, _Bool is_matrix, _Bool solves) {
  LAYOUT;
  const _Bool is_right = is_matrix && IS_RIGHT;
  const enum Part part = PART;
  const enum Turn how = TURN;
  const enum Rest diagonal = DIAGONAL;
  const long m = INTEGER, n = is_matrix ? INTEGER : 1, order = is_right ? n : m;
  const Matrix alpha = is_matrix ? SCALAR : NUMBER(1);
  const Matrix a = flipped_if(is_right, turned_by(how, shaped(MATRIX(order, order), part, diagonal)));
  const Matrix b = flipped_if(is_right, is_matrix ? MATRIX(m, n) : VECTOR(m));
  if (solves) {
    scaled(call, alpha, b);
    if (get(alpha.value, 0, 0) != 0 || is_regular(a.value))
      solved(call, a, b, b);
  } else {
    multiplied(call, alpha, a, b);
  }
}

#if IS_COMPLEX
ROUTINE(dotu) { dot(call, 0); }
ROUTINE(dotc) { dot(call, 1); }
ROUTINE(rscal) { scal(call, 1); }
ROUTINE(geru) { ger(call, 0); }
ROUTINE(gerc) { ger(call, 1); }
ROUTINE(hemv) { symv(call, HERMITIAN); }
ROUTINE(hemm) { symm(call, HERMITIAN); }
ROUTINE(herk) { syrk(call, 1); }
#else
ROUTINE(dot) { dot(call, 0); }
ROUTINE(ger) { ger(call, 0); }
ROUTINE(symv) { symv(call, MIRROR); }

ROUTINE(product) {
  const long m = INTEGER, n = INTEGER, k = INTEGER;
  const Matrix alpha = SCALAR, a = SHAPED_MATRIX(m, k), b = SHAPED_MATRIX(k, n), c = SHAPED_MATRIX(m, n);
  updated(call, alpha, a, b, NUMBER(1), c);
}

ROUTINE(update) {
  const long m = INTEGER, n = INTEGER, k = INTEGER;
  const Matrix alpha = SCALAR, a = SHAPED_MATRIX(m, k), b = SHAPED_MATRIX(k, n), beta = SCALAR, c = SHAPED_MATRIX(m, n);
  updated(call, alpha, a, b, beta, c);
}

ROUTINE(solve) {
  const long m = INTEGER, n = INTEGER;
  const Matrix a = SHAPED_MATRIX(m, m), b = SHAPED_MATRIX(m, n);
  solved(call, a, b, b);
}
#endif

#if IS_COMPLEX
ROUTINE(transform) {
  const long length = INTEGER, count = INTEGER, is_inverse = INTEGER;
  transformed(call, is_inverse, ARRAY(in_columns(POINTER, length, count)));
}
#endif

ROUTINE(nrm2) { norm(call, 1); }
ROUTINE(asum) { norm(call, 0); }
ROUTINE(scal) { scal(call, 0); }
ROUTINE(symm) { symm(call, MIRROR); }
ROUTINE(syrk) { syrk(call, 0); }
ROUTINE(trmv) { triangular(call, 0, 0); }
ROUTINE(trsv) { triangular(call, 0, 1); }
ROUTINE(trmm) { triangular(call, 1, 0); }
ROUTINE(trsm) { triangular(call, 1, 1); }

ROUTINE(axpy) {
  const long n = INTEGER;
  const Matrix alpha = SCALAR, x = VECTOR(n), y = VECTOR(n);
  updated(call, alpha, x, NUMBER(1), NUMBER(1), y);
}

ROUTINE(copy) {
  const long n = INTEGER;
  const Matrix x = VECTOR(n), y = VECTOR(n);
  if (x.value.at != y.value.at || x.value.down != y.value.down)
    updated(call, NUMBER(1), x, NUMBER(1), NUMBER(0), y);
}

ROUTINE(gemv) {
  LAYOUT;
  const enum Turn how = TURN;
  const long m = INTEGER, n = INTEGER;
  const Matrix alpha = SCALAR, a = turned_by(how, MATRIX(m, n)), x = VECTOR(a.value.columns), beta = SCALAR;
  if (m && n)
    updated(call, alpha, a, x, beta, VECTOR(a.value.rows));
}

ROUTINE(gemm) {
  LAYOUT;
  const enum Turn how_a = TURN, how_b = TURN;
  const long m = INTEGER, n = INTEGER, k = INTEGER;
  const Matrix alpha = SCALAR, a = FACTOR(how_a, m, k), b = FACTOR(how_b, k, n), beta = SCALAR, c = MATRIX(m, n);
  updated(call, alpha, a, b, beta, c);
}

static inline Matrix lower_factor(Call *call, enum Part part, long n) {
  return turned_by(part == UPPER ? ADJOINT : AS_IS, shaped(MATRIX(n, n), part, ZEROS));
}

ROUTINE(potrf) {
  LAYOUT;
  const enum Part part = PART;
  const long n = INTEGER;
  factored_by_cholesky(call, lower_factor(call, part, n));
}

ROUTINE(potrs) {
  LAYOUT;
  const enum Part part = PART;
  const long n = INTEGER, count = INTEGER;
  const Matrix l = lower_factor(call, part, n), b = MATRIX(n, count);
  solved_twice(call, l, adjoint(l), b, b);
}

ROUTINE(getrf) {
  LAYOUT;
  const long m = INTEGER, n = INTEGER;
  const Matrix a = MATRIX(m, n);
  factored_with_pivots(call, a, POINTER);
}

ROUTINE(getrs) {
  LAYOUT;
  const enum Turn how = TURN;
  const long n = INTEGER, count = INTEGER;
  const Matrix a = MATRIX(n, n);
  const int *pivots = POINTER;
  solved_with_pivots(call, how, a, pivots, MATRIX(n, count));
}

/* A singular system leaves its right-hand sides alone. */
ROUTINE(gesv) {
  LAYOUT;
  const long n = INTEGER, count = INTEGER;
  const Matrix a = MATRIX(n, n);
  int *pivots = POINTER;
  if (!count && !is_empty(a.shadow))
    stop(call, "without a right-hand side, only some libraries factor the matrix");
  factored_with_pivots(call, a, pivots);
  const Matrix b = MATRIX(n, count);
  if (is_regular(a.value))
    solved_with_pivots(call, AS_IS, a, pivots, b);
}

#if IS_MODEL
#pragma clang attribute pop
#endif
