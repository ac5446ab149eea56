/* The few verbs in which `routines.c` states what each routine does. In `hooks/verbs.c` they make derivatives, and
 * in `models/verbs.c` they compute values. */

#pragma once

#include "abi/hooks.h"
#include "abi/matrices.h"
#include "base/names.h"
#include "libraries/blas/arguments.h"
#include "libraries/blas/call.h"
#include "libraries/blas/numbers.h"
#include "libraries/blas/orders.h"
#include "libraries/blas/views.h"
#include "libraries/hooks.h"
#include "tape/steps.h"

#include <stddef.h>

/* The matrix that an argument points to, whose elements are laid out as in `value`. */
Matrix array(Call *call, const Argument *argument, View value);

/* c = beta c */
void scaled(Call *call, Matrix beta, Matrix c);

/* c = alpha a b + beta c */
void updated(Call *call, Matrix alpha, Matrix a, Matrix b, Matrix beta, Matrix c);

/* b = alpha triangle b */
void multiplied(Call *call, Matrix alpha, Matrix triangle, Matrix b);

/* x = triangle \ x. A hook needs the value of the solution. */
void solved(Call *call, Matrix triangle, Matrix x, Matrix solution);

/* x = second \ (first \ x), likewise. */
void solved_twice(Call *call, Matrix first, Matrix second, Matrix x, Matrix solution);

/* Replaces each column of x with its discrete Fourier transform, which is not normalised. */
void transformed(Call *call, _Bool is_inverse, Matrix x);

/* Replaces the lower triangle of `a` with l, where a = l l^H. */
void factored_by_cholesky(Call *call, Matrix a);

/* Replaces `a` with l and u, where p a = l u. The pivots have the library's own type of integer. */
void factored_with_pivots(Call *call, Matrix a, void *pivots);

/* Solves for x in place, with those factors. */
void solved_with_pivots(Call *call, enum Turn how, Matrix a, const int *pivots, Matrix x);

/* norm = the Euclidean norm of x, or else the sum of the magnitudes of its parts. */
void measured(Call *call, _Bool is_euclidean, Matrix x, Matrix norm);

/* `ROUTINE(name) { ... }` defines a routine's public function, from a body that takes `call`. */
#if IS_MODEL
/* A model is right in the cases that a hook must refuse, so this does nothing. */
void stop(const Call *call, const char *reason);

/* A model returns LAPACK's status, which its caller hands on. */
#define ROUTINE(name)                                                                                                  \
  static inline void model_of_##name(Call *call);                                                                      \
  long OWN(model_##name)(enum Spelling spelling, const Argument *arguments, void *routine, size_t integer_size,        \
                         int order) {                                                                                  \
    Call call = {{spelling, arguments, 0, NULL}, routine, integer_size, order, 0};                                     \
    model_of_##name(&call);                                                                                            \
    return call.status;                                                                                                \
  }                                                                                                                    \
  static inline void model_of_##name(Call *call)
#else
/* Stops the program, because the call's derivative is not known. */
_Noreturn void stop(const Call *call, const char *reason);

/* Returns the derivatives of tagged arrays to their tags, and frees the call's working memory. */
void finish(Call *call);

#define ROUTINE(name)                                                                                                  \
  static void rule_of_##name(Call *call);                                                                              \
  int OWN(name)(HOOK, void (*library)(Order *)) {                                                                      \
    Gathered arrays[MOST_ARRAYS];                                                                                      \
    Call call = {{spelling, arguments, 0, context},                                                                    \
                 {context, library},                                                                                   \
                 phase & REVERSE,                                                                                      \
                 phase & AFTER,                                                                                        \
                 message,                                                                                              \
                 NULL,                                                                                                 \
                 arrays,                                                                                               \
                 arrays};                                                                                              \
    if (call.is_reverse)                                                                                               \
      PUBLIC(begin_steps)(context);                                                                                    \
    rule_of_##name(&call);                                                                                             \
    finish(&call);                                                                                                     \
    return 0;                                                                                                          \
  }                                                                                                                    \
  static void rule_of_##name(Call *call)
#endif

/* Within such a body, each of these reads the next arguments. */
#define READER (&call->reader)
#define LAYOUT READER->is_row_major = READER->spelling != FORTRAN && integer(READER) == ROW_MAJOR
#define IS_RIGHT is_option(READER, 'R', RIGHT)
#define PART (is_option(READER, 'U', UPPER_PART) ? UPPER : LOWER)
#define TURN turn(READER)
#define DIAGONAL (is_option(READER, 'U', UNIT_DIAGONAL) ? UNIT : ZEROS)
#define INTEGER integer(READER)
#define POINTER (READER->next++->pointer)
#define ARRAY(view)                                                                                                    \
  ({                                                                                                                   \
    const Argument *argument = READER->next;                                                                           \
    array(call, argument, view);                                                                                       \
  })
#define SCALAR ARRAY(scalar(READER, 0))
#define REAL_SCALAR ARRAY(scalar(READER, 1))
#define VECTOR(length) ARRAY(vector(READER, length))
#define MATRIX(rows, columns) ARRAY(matrix(READER, rows, columns))
#define SHAPED_MATRIX(rows, columns) with_shape(READER, MATRIX(rows, columns))
/* A matrix that has this shape once it is turned. */
#define FACTOR(how, rows, columns) turned_by(how, MATRIX((how) ? (columns) : (rows), (how) ? (rows) : (columns)))
#define NUMBER(value) ((Matrix){in_columns((Scalar[]){value}, 1, 1), {0}, 0})
