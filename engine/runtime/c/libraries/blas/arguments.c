/* Reads a routine's arguments in order, as any of its spellings passes them. No other file of rules needs to know
 * how C and Fortran differ. */

#include "libraries/blas/arguments.h"

#include "abi/matrices.h"
#include "libraries/blas/numbers.h"
#include "loops/reports.h"

/* The engine must see each array of a model apart, so no helper stays a call there. */
#if IS_MODEL
#pragma clang attribute push(INLINE, apply_to = function)
#endif

/* Fortran passes it by address, so a marked loop must keep it. */
static inline const Argument *next_input(Reader *reader, UNUSED size_t size) {
#if !IS_MODEL
  if (reader->spelling == FORTRAN)
    PUBLIC(cover)(reader->context, reader->next->pointer, size, IS_READ);
#endif
  return reader->next++;
}

inline long integer(Reader *reader) {
  const Argument *argument = next_input(reader, sizeof(int));
  return reader->spelling == FORTRAN   ? *(const int *)argument->pointer
         : reader->spelling == STRIDED ? argument->word
                                       : (int)argument->word;
}

inline char letter(Reader *reader) {
  return (reader->spelling == FORTRAN ? *(const char *)next_input(reader, 1)->pointer : integer(reader)) & ~32;
}

inline _Bool is_option(Reader *reader, char wanted, int number) {
  return reader->spelling == C ? integer(reader) == number : letter(reader) == wanted;
}

inline enum Turn turn(Reader *reader) {
  Reader again = *reader;
  return is_option(reader, 'T', TRANSPOSE) ? TURNED : is_option(&again, 'C', CONJUGATE_TRANSPOSE) ? ADJOINT : AS_IS;
}

inline Matrix turned_by(enum Turn how, Matrix matrix) { return conjugate_if(how == ADJOINT, flipped_if(how, matrix)); }

inline View scalar(Reader *reader, _Bool is_real) {
  return (View){reader->next++->pointer, 1, 1, 1, 1, .is_real = IS_COMPLEX && is_real};
}

inline View vector(Reader *reader, long length) {
  Scalar *start = reader->next++->pointer;
  const long step = integer(reader);
  return (View){start + (step < 0 ? (1 - length) * step : 0), length, 1, step, length, .part = WHOLE};
}

inline View matrix(Reader *reader, long rows, long columns) {
  void *start = reader->next++->pointer;
  const long lead = integer(reader);
  if (reader->spelling != STRIDED)
    return (View){start,        rows, columns, reader->is_row_major ? lead : 1, reader->is_row_major ? 1 : lead,
                  .part = WHOLE};
  const long across = integer(reader);
  return (View){start, rows, columns, lead, across, .part = WHOLE};
}

inline Matrix with_shape(Reader *reader, Matrix matrix) {
  const enum Part part = integer(reader);
  return shaped(matrix, part, integer(reader));
}

#if IS_MODEL
#pragma clang attribute pop
#endif
