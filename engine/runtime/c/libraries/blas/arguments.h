/* Reads a routine's arguments. Each function consumes the next ones. */

#pragma once

#include "abi/hooks.h"
#include "libraries/blas/views.h"
#include "libraries/hooks.h"

enum { ROW_MAJOR = 101, COLUMN_MAJOR, NO_TRANSPOSE = 111, TRANSPOSE, CONJUGATE_TRANSPOSE };
enum { UPPER_PART = 121, LOWER_PART, NON_UNIT = 131, UNIT_DIAGONAL, LEFT = 141, RIGHT };

typedef struct {
  enum Spelling spelling;
  const Argument *next;
  _Bool is_row_major;
  /* Null in a model. */
  const Context *context;
} Reader;

/* Reads an integer. If the library has integers of 64 bits, their low half is enough. */
long integer(Reader *reader);

/* Reads a letter, and returns it in upper case. */
char letter(Reader *reader);

/* Whether the next option is this one, which CBLAS gives as a number. */
_Bool is_option(Reader *reader, char wanted, int number);

enum Turn { AS_IS, TURNED, ADJOINT };

enum Turn turn(Reader *reader);
Matrix turned_by(enum Turn how, Matrix matrix);
View scalar(Reader *reader, _Bool is_real);
View vector(Reader *reader, long length);
View matrix(Reader *reader, long rows, long columns);

/* A strided matrix ends with its part and what stands outside that. */
Matrix with_shape(Reader *reader, Matrix matrix);
