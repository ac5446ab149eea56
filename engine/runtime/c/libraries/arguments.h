/* Reads a routine's arguments in order, as any of its spellings passes them. */

enum { ROW_MAJOR = 101, COLUMN_MAJOR, NO_TRANSPOSE = 111, TRANSPOSE, CONJUGATE_TRANSPOSE };
enum { UPPER_PART = 121, LOWER_PART, NON_UNIT = 131, UNIT_DIAGONAL, LEFT = 141, RIGHT };

typedef struct {
  enum Spelling spelling;
  const Argument *next;
  _Bool is_row_major;
} Reader;

/* The low half of a wider one will do. */
static inline long integer(Reader *reader) {
  const Argument *argument = reader->next++;
  return reader->spelling == FORTRAN   ? *(const int *)argument->pointer
         : reader->spelling == STRIDED ? argument->word
                                       : (int)argument->word;
}

static inline char letter(Reader *reader) {
  return (reader->spelling == FORTRAN ? *(const char *)reader->next++->pointer : integer(reader)) & ~32;
}

/* Whether the next option is this one, which CBLAS gives as a number. */
static inline _Bool is_option(Reader *reader, char wanted, int number) {
  return reader->spelling == C ? integer(reader) == number : letter(reader) == wanted;
}

enum Turn { AS_IS, TURNED, ADJOINT };

static inline enum Turn turn(Reader *reader) {
  Reader again = *reader;
  return is_option(reader, 'T', TRANSPOSE) ? TURNED : is_option(&again, 'C', CONJUGATE_TRANSPOSE) ? ADJOINT : AS_IS;
}

static inline Matrix turned_by(enum Turn how, Matrix matrix) { return conjugate_if(how == ADJOINT, flipped_if(how, matrix)); }

static inline View scalar(Reader *reader, _Bool is_real) {
  return (View){reader->next++->pointer, 1, 1, 1, 1, .is_real = IS_COMPLEX && is_real};
}

static inline View vector(Reader *reader, long length) {
  Scalar *start = reader->next++->pointer;
  const long step = integer(reader);
  return (View){start + (step < 0 ? (1 - length) * step : 0), length, 1, step, length, .part = WHOLE};
}

static inline View matrix(Reader *reader, long rows, long columns) {
  void *start = reader->next++->pointer;
  const long lead = integer(reader);
  if (reader->spelling != STRIDED)
    return (View){start, rows, columns, reader->is_row_major ? lead : 1, reader->is_row_major ? 1 : lead, .part = WHOLE};
  const long across = integer(reader);
  return (View){start, rows, columns, lead, across, .part = WHOLE};
}

/* A strided matrix ends with its part and what stands outside that. */
static inline Matrix with_shape(Reader *reader, Matrix matrix) {
  const enum Part part = integer(reader);
  return shaped(matrix, part, integer(reader));
}

#define READER (&call->reader)
#define LAYOUT READER->is_row_major = READER->spelling != FORTRAN && integer(READER) == ROW_MAJOR
#define IS_RIGHT is_option(READER, 'R', RIGHT)
#define PART (is_option(READER, 'U', UPPER_PART) ? UPPER : LOWER)
#define TURN turn(READER)
#define DIAGONAL (is_option(READER, 'U', UNIT_DIAGONAL) ? UNIT : ZEROS)
#define INTEGER integer(READER)
#define POINTER (READER->next++->pointer)
#define ARRAY(view) ({ const Argument *argument = READER->next; array(call, argument, view); })
#define SCALAR ARRAY(scalar(READER, 0))
#define REAL_SCALAR ARRAY(scalar(READER, 1))
#define VECTOR(length) ARRAY(vector(READER, length))
#define MATRIX(rows, columns) ARRAY(matrix(READER, rows, columns))
#define SHAPED_MATRIX(rows, columns) with_shape(READER, MATRIX(rows, columns))
/* One that has this shape once it is turned. */
#define FACTOR(how, rows, columns) turned_by(how, MATRIX((how) ? (columns) : (rows), (how) ? (rows) : (columns)))
#define NUMBER(value) ((Matrix){in_columns((Scalar[]){value}, 1, 1), {0}, 0})
