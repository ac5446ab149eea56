/* Reads, writes and reshapes matrices. Transposing, conjugating and taking a block only make another view, and never
 * move an element. `inline` on a definition here is only a hint to the optimiser. */

#include "libraries/blas/views.h"

#include <stddef.h>

/* The engine must see each array of a model apart, so no helper stays a call there. */
#if IS_MODEL
#pragma clang attribute push(INLINE, apply_to = function)
#endif

View in_columns(Scalar *at, long rows, long columns) {
  return (View){at, rows, columns, 1, rows + !rows, .part = WHOLE};
}

View turned(View view) {
  View other = view;
  other.rows = view.columns, other.columns = view.rows, other.down = view.across, other.across = view.down;
  other.part = view.part == WHOLE ? WHOLE : LOWER + UPPER - view.part;
  return other;
}

View conjugated(View view) {
  view.is_conjugate ^= IS_COMPLEX;
  return view;
}

_Bool is_empty(View view) { return !view.at || view.rows <= 0 || view.columns <= 0; }

inline Real *element(View view, long i, long j) {
  return (Real *)view.at + (i * view.down + j * view.across) * (IS_COMPLEX && !view.is_real ? 2 : 1);
}

inline _Bool has_imaginary_part(View view, long i, long j) {
  return IS_COMPLEX && !view.is_real && !(view.rest == HERMITIAN && i == j);
}

inline Scalar get(View view, long i, long j) {
  const Real *parts = element(view, i, j);
  return SCALAR_OF(parts[0], !has_imaginary_part(view, i, j) ? 0 : view.is_conjugate ? -parts[1] : parts[1]);
}

inline void set(View view, long i, long j, Scalar value) {
  Real *parts = element(view, i, j);
  parts[0] = __real__ value;
  if (IS_COMPLEX && !view.is_real)
    parts[1] = !has_imaginary_part(view, i, j) ? 0 : view.is_conjugate ? -__imag__ value : __imag__ value;
}

inline void scale(Scalar factor, View view) {
  FOR_EACH(view)
    set(view, i, j, factor != 0 ? factor * get(view, i, j) : 0);
}

inline View expand(View to, View from) {
  FOR_EACH(from) {
    set(to, i, j, get(from, i, j));
    if (from.rest == MIRROR || from.rest == HERMITIAN)
      set(to, j, i, from.rest == MIRROR ? get(from, i, j) : CONJUGATE(get(from, i, j)));
  }
  for (long i = 0; from.rest == UNIT && i < from.rows && i < from.columns; i++)
    set(to, i, i, 1);
  return to;
}

inline long pivot_at(const int *pivots, long count, long index) {
  return pivots[count > 1 && !pivots[1] ? 2 * index : index];
}

inline void swap_rows(View view, long one, long other) {
  for (long j = 0; j < view.columns; j++) {
    const Scalar held = get(view, one, j);
    set(view, one, j, get(view, other, j));
    set(view, other, j, held);
  }
}

inline void exchange_rows(View view, const int *pivots, long count, _Bool is_backwards) {
  for (long step = 0; step < count; step++) {
    const long i = is_backwards ? count - 1 - step : step;
    swap_rows(view, i, pivot_at(pivots, count, i) - 1);
  }
}

Matrix flipped(Matrix matrix) { return (Matrix){turned(matrix.value), turned(matrix.shadow), matrix.is_intact}; }

Matrix flipped_if(_Bool condition, Matrix matrix) { return condition ? flipped(matrix) : matrix; }

Matrix conjugate_if(_Bool condition, Matrix matrix) {
  return condition ? (Matrix){conjugated(matrix.value), conjugated(matrix.shadow), matrix.is_intact} : matrix;
}

Matrix adjoint(Matrix matrix) { return conjugate_if(1, flipped(matrix)); }

Matrix shaped(Matrix matrix, enum Part part, enum Rest rest) {
  matrix.value.part = matrix.shadow.part = part;
  matrix.value.rest = rest;
  matrix.shadow.rest = rest == UNIT ? STRICT : rest;
  return matrix;
}

View part_of(View view, long row, long column, long rows, long columns) {
  view.at = view.at ? element(view, row, column) : NULL;
  view.rows = rows, view.columns = columns;
  return view;
}

Matrix block(Matrix matrix, long row, long column, long rows, long columns) {
  return (Matrix){part_of(matrix.value, row, column, rows, columns), part_of(matrix.shadow, row, column, rows, columns),
                  matrix.is_intact};
}

inline Matrix diagonal_of(Matrix matrix) {
  matrix.value.down += matrix.value.across, matrix.shadow.down += matrix.shadow.across;
  return shaped(block(matrix, 0, 0, matrix.value.rows, 1), WHOLE, ZEROS);
}

static inline View imaginary_parts(View view) {
  view.at = view.at ? (Real *)view.at + 1 : NULL;
  view.down *= 2, view.across *= 2, view.is_real = 1;
  return view;
}

inline Matrix imaginary_diagonal(Matrix matrix) {
  matrix = diagonal_of(matrix);
  return (Matrix){imaginary_parts(matrix.value), imaginary_parts(matrix.shadow), matrix.is_intact};
}

inline long regular_rows(View view, _Bool must_be_positive) {
  long count = 0;
  while (count < view.rows && count < view.columns &&
         (must_be_positive ? __real__ get(view, count, count) > 0 : get(view, count, count) != 0))
    count++;
  return count;
}

inline _Bool is_regular(View view) { return view.rest == UNIT || regular_rows(view, 0) == view.rows; }

#if IS_MODEL
#pragma clang attribute pop
#endif
