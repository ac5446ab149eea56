/* A view describes a matrix by its strides and its shape, wherever its elements lie. A `Matrix` pairs the view of a
 * value with that of its shadow. */

#pragma once

#include "abi/matrices.h"
#include "base/real.h"
#include "libraries/blas/numbers.h"

typedef struct {
  void *at;
  long rows, columns, down, across;
  enum Part part;
  enum Rest rest;
  _Bool is_shared;
  /* Among complex numbers: it stands for the conjugates of what is stored; only real parts are stored. */
  _Bool is_conjugate, is_real;
} View;

/* A whole matrix whose columns follow each other without gaps. */
View in_columns(Scalar *at, long rows, long columns);

/* The transpose. */
View turned(View view);

View conjugated(View view);
_Bool is_empty(View view);

/* Visits the elements that are stored. */
#define FOR_EACH(view)                                                                                                 \
  for (long j = 0, gap = view.rest == UNIT || view.rest == STRICT; j < view.columns; j++)                              \
    for (long i = view.part == LOWER ? j + gap : 0,                                                                    \
              end = view.part == UPPER && j + 1 - gap < view.rows ? j + 1 - gap : view.rows;                           \
         i < end; i++)

Real *element(View view, long i, long j);

/* The diagonal of a Hermitian matrix is real, whatever is stored. */
_Bool has_imaginary_part(View view, long i, long j);

Scalar get(View view, long i, long j);
void set(View view, long i, long j, Scalar value);
void scale(Scalar factor, View view);

/* Writes the whole matrix that a view stands for, over zeros. */
View expand(View to, View from);

/* Reads a pivot of 32 or 64 bits. Pivots count from one, so a zero in the second `int` shows that they have 64 bits. */
long pivot_at(const int *pivots, long count, long index);

void swap_rows(View view, long one, long other);
void exchange_rows(View view, const int *pivots, long count, _Bool is_backwards);

typedef struct {
  View value, shadow;
  _Bool is_intact;
} Matrix;

/* The transpose of the value and of the shadow. */
Matrix flipped(Matrix matrix);

Matrix flipped_if(_Bool condition, Matrix matrix);
Matrix conjugate_if(_Bool condition, Matrix matrix);
Matrix adjoint(Matrix matrix);
Matrix shaped(Matrix matrix, enum Part part, enum Rest rest);
View part_of(View view, long row, long column, long rows, long columns);
Matrix block(Matrix matrix, long row, long column, long rows, long columns);
Matrix diagonal_of(Matrix matrix);
Matrix imaginary_diagonal(Matrix matrix);

/* How many elements of the diagonal come before the first that is zero, or else not positive. */
long regular_rows(View view, _Bool must_be_positive);

/* Whether a triangle has no zero on its diagonal. */
_Bool is_regular(View view);
