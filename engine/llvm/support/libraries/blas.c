/* The derivatives of BLAS and LAPACK. This is compiled once for each precision.
 *
 * A rule reads its routine's arguments in order, and states the tangent as linear steps: some before the routine
 * runs, and some after. Layouts, sides and transposes are only ways to view a matrix. */

#include "hooks.h"

#define PASTE(one, other) one##other
#define JOIN(one, other) PASTE(one, other)
#define OWN(name) JOIN(PUBLIC(), JOIN(LETTER, blas_##name))

#include "views.h"

#include "linear.h"
#include "spellings.h"

static long integer(Call *call) {
  const Argument *argument = call->next++;
  return call->spelling == FORTRAN ? *(const int *)argument->pointer : (int)argument->word;
}

/* Whether the next option is this one, which CBLAS gives as a number. */
static _Bool is_option(Call *call, char letter, int number) {
  const int option = call->spelling == FORTRAN ? *(const char *)call->next++->pointer : integer(call);
  return call->spelling == C ? option == number : (char)(option & ~32) == letter;
}

static _Bool is_transposed(Call *call) {
  Call again = *call;
  return is_option(call, 'T', TRANSPOSE) || is_option(&again, 'C', CONJUGATE_TRANSPOSE);
}

static View gathered(Call *call, const Argument *argument, View value) {
  if (value.rows <= 0 || value.columns <= 0)
    return in_columns(NULL, value.rows, value.columns);
  Gathered *it = call->gathered_end++;
  it->floats = (Tagged){value.at,
                        (uintptr_t)argument->shadow,
                        argument->tagged_lane - 1,
                        value.rows,
                        value.columns,
                        value.down,
                        value.across,
                        sizeof(Real) == 4 ? SINGLE : DOUBLE};
  it->shadow = PUBLIC(gather)(call->worker.context, &it->floats, argument->is_shared, call->message);
  it->is_written = argument->is_written;
  return in_columns(it->shadow, value.rows, value.columns);
}

static void scatter_results(const Call *call) {
  for (const Gathered *it = call->gathered; it != call->gathered_end; it++) {
    if (it->is_written)
      PUBLIC(scatter)(call->worker.context, &it->floats, it->shadow);
    if (!call->is_reverse)
      free(it->shadow);
  }
}

static Matrix array(Call *call, const Argument *argument, long first, long rows, long columns, long down, long across) {
  const View value = {(Real *)argument->pointer + first, rows, columns, down, across, WHOLE, ZEROS, 0};
  if (argument->tagged_lane)
    return (Matrix){value, gathered(call, argument, value), argument->is_intact};
  Real *shadow = argument->shadow;
  if (argument->needs_shadow && !shadow && rows > 0 && columns > 0)
    PUBLIC(stop_hook)(call->message, NO_SHADOW);
  return (Matrix){value,
                  {shadow ? shadow + first : NULL, rows, columns, down, across, WHOLE, ZEROS, argument->is_shared},
                  argument->is_intact};
}

static Matrix vector(Call *call, long length) {
  const Argument *argument = call->next++;
  const long step = integer(call);
  return array(call, argument, step < 0 ? (1 - length) * step : 0, length, 1, step, length);
}

static Matrix matrix(Call *call, long rows, long columns) {
  const Argument *argument = call->next++;
  const long lead = integer(call);
  return array(call, argument, 0, rows, columns, call->is_row_major ? lead : 1, call->is_row_major ? 1 : lead);
}

#define LAYOUT call->is_row_major = call->spelling != FORTRAN && integer(call) == ROW_MAJOR
#define IS_RIGHT is_option(call, 'R', RIGHT)
#define PART (is_option(call, 'U', UPPER_PART) ? UPPER : LOWER)
#define IS_TRANSPOSED is_transposed(call)
#define DIAGONAL (is_option(call, 'U', UNIT_DIAGONAL) ? UNIT : ZEROS)
#define INTEGER integer(call)
#define SCALAR array(call, call->next++, 0, 1, 1, 1, 1)
#define VECTOR(length) vector(call, length)
#define MATRIX(rows, columns) matrix(call, rows, columns)
/* One that has this shape once it is transposed, if it is. */
#define FACTOR(turns, rows, columns) ((turns) ? flipped(MATRIX(columns, rows)) : MATRIX(rows, columns))
#define PIVOTS ((const int *)call->next++->pointer)

static Matrix number(Real *value) { return (Matrix){in_columns(value, 1, 1), {0}, 0}; }
#define NUMBER(value) number(&(Real){value})

static void scaled(Call *call, Matrix beta, Matrix c) {
  if (!c.value.down && c.value.rows > 1)
    PUBLIC(stop_hook)(call->message, "its result has a stride of zero");
  if (!call->is_after) {
    rescale(call, c, *beta.value.at);
    add_weighed(call, c, beta, c, NULL);
  }
}

/* c = alpha a b + beta c */
static void updated(Call *call, Matrix alpha, Matrix a, Matrix b, Matrix beta, Matrix c) {
  scaled(call, beta, c);
  if (!call->is_after) {
    add_terms(call, c, *alpha.value.at, a, b);
    add_weighed(call, c, alpha, a, &b);
  }
}

/* b = alpha triangle b */
static void multiplied(Call *call, Matrix alpha, Matrix triangle, Matrix b) {
  if (!call->is_after) {
    multiply_by(call, b, *alpha.value.at, triangle);
    add_term(call, b, *alpha.value.at, triangle, &b);
    add_weighed(call, b, alpha, triangle, &b);
  }
}

/* x = triangle \ x, given the value of the solution */
static void solved(Call *call, Matrix triangle, Matrix x, Matrix solution) {
  if (call->is_after) {
    add_term(call, x, -1, triangle, &solution);
    divide_by(call, x, triangle);
  }
}

/* x = second \ (first \ x), likewise */
static void solved_twice(Call *call, Matrix first, Matrix second, Matrix x, Matrix solution) {
  if (call->is_after) {
    solved(call, first, x, first.shadow.at ? product(call, second, solution) : solution);
    solved(call, second, x, solution);
  }
}

/* With a = l l^T, l' = l phi(l \ a' / l^T), where phi keeps the lower triangle and half of the diagonal. */
static void factored_by_cholesky(Call *call, Matrix l) {
  if (!call->is_after)
    return;
  const Matrix t = temporary(call, l.value.rows, l.value.rows);
  Matrix diagonal = block(t, 0, 0, l.value.rows, 1);
  diagonal.shadow.down += diagonal.shadow.across;
  l.value = kept(call, l), l.is_intact = 1;
  add_term(call, t, 1, shaped(l, LOWER, MIRROR), NULL);
  divide_by(call, t, l);
  divide_by(call, flipped(t), l);
  rescale(call, shaped(t, UPPER, STRICT), 0);
  rescale(call, diagonal, 0.5);
  multiply_by(call, t, 1, l);
  rescale(call, l, 0);
  add_term(call, l, 1, t, NULL);
}

/* With p a = l u and t = l \ p a' / u in the leading square, l' = l below(t) and u' = (t - below(t)) u. */
static void factored_with_pivots(Call *call, Matrix a, const int *pivots) {
  const long m = a.value.rows, n = a.value.columns, k = m < n ? m : n;
  if (!call->is_after)
    return;
  a.value = kept(call, a), a.is_intact = 1;
  const Matrix square = block(a, 0, 0, k, k), l = shaped(square, LOWER, UNIT), u = shaped(square, UPPER, ZEROS);
  const Matrix t = temporary(call, k, k), turned_l = flipped(l);
  const Matrix below = flipped(block(a, k, 0, m - k, k)), beside = block(a, 0, k, k, n - k);
  permute(call, a, pivots, k, 0);
  add_term(call, t, 1, square, NULL);
  divide_by(call, t, l);
  divide_by(call, flipped(t), flipped(u));
  rescale(call, square, 0);
  add_term(call, turned_l, 1, flipped(shaped(t, LOWER, STRICT)), &turned_l);
  add_term(call, u, 1, shaped(t, UPPER, ZEROS), &u);
  solved(call, flipped(u), below, below);
  solved(call, l, beside, beside);
}

static void solved_with_pivots(Call *call, _Bool turns, Matrix a, const int *pivots, Matrix x) {
  const Matrix l = shaped(a, LOWER, UNIT), u = shaped(a, UPPER, ZEROS);
  if (call->is_after && turns) {
    const Matrix solution = copy_of(call, x.value);
    swap_rows(solution.value, pivots, a.value.rows, 0);
    solved_twice(call, flipped(u), flipped(l), x, solution);
    permute(call, x, pivots, a.value.rows, 1);
  } else if (call->is_after) {
    permute(call, x, pivots, a.value.rows, 0);
    solved_twice(call, l, u, x, x);
  }
}

/* The result's gradient is x / |x|, or the signs of x. */
static void measured(Call *call, _Bool is_euclidean) {
  const long n = INTEGER;
  const Matrix x = VECTOR(n), norm = SCALAR;
  scaled(call, NUMBER(0), norm);
  if (!call->is_after || is_empty(x.shadow) || (is_euclidean ? !*norm.value.at : x.value.down <= 0))
    return;
  const Matrix slopes = copy_of(call, x.value);
  for (Real *slope = slopes.value.at; slope != slopes.value.at + n; slope++)
    *slope = is_euclidean ? *slope / *norm.value.at : *slope < 0 ? -1 : 1;
  add_term(call, norm, 1, flipped(x), &slopes);
}

static void finish(Call *call) {
  for (Scratch *next; call->scratch; call->scratch = next) {
    next = call->scratch->next;
    free(call->scratch);
  }
}

#define RULE(name)                                                                                                     \
  static void rule_of_##name(Call *call);                                                                              \
  int OWN(name)(HOOK, void (*library)(Order *)) {                                                                      \
    Gathered arrays[MOST_ARRAYS];                                                                                      \
    Call call = {                                                                                                      \
        {context, library}, phase & REVERSE, phase & AFTER, 0, spelling, message, arguments, NULL, arrays, arrays};    \
    if (call.is_reverse)                                                                                               \
      PUBLIC(begin_steps)(context);                                                                                    \
    rule_of_##name(&call);                                                                                             \
    scatter_results(&call);                                                                                            \
    finish(&call);                                                                                                     \
    return 0;                                                                                                          \
  }                                                                                                                    \
  static void rule_of_##name(Call *call)

RULE(dot) {
  const long n = INTEGER;
  const Matrix x = VECTOR(n), y = VECTOR(n), result = SCALAR;
  updated(call, NUMBER(1), flipped(x), y, NUMBER(0), result);
}

RULE(nrm2) { measured(call, 1); }

RULE(asum) { measured(call, 0); }

RULE(axpy) {
  const long n = INTEGER;
  const Matrix alpha = SCALAR, x = VECTOR(n), y = VECTOR(n);
  updated(call, alpha, x, NUMBER(1), NUMBER(1), y);
}

RULE(scal) {
  const long n = INTEGER;
  const Matrix alpha = SCALAR, x = VECTOR(n);
  if (x.value.down > 0)
    scaled(call, alpha, x);
}

RULE(copy) {
  const long n = INTEGER;
  const Matrix x = VECTOR(n), y = VECTOR(n);
  if (x.value.at != y.value.at || x.value.down != y.value.down)
    updated(call, NUMBER(1), x, NUMBER(1), NUMBER(0), y);
}

RULE(gemv) {
  LAYOUT;
  const _Bool turns = IS_TRANSPOSED;
  const long m = INTEGER, n = INTEGER;
  const Matrix alpha = SCALAR, a = flipped_if(turns, MATRIX(m, n)), x = VECTOR(a.value.columns), beta = SCALAR;
  if (m && n)
    updated(call, alpha, a, x, beta, VECTOR(a.value.rows));
}

RULE(ger) {
  LAYOUT;
  const long m = INTEGER, n = INTEGER;
  const Matrix alpha = SCALAR, x = VECTOR(m), y = VECTOR(n), a = MATRIX(m, n);
  updated(call, alpha, x, flipped(y), NUMBER(1), a);
}

RULE(symv) {
  LAYOUT;
  const enum Part part = PART;
  const long n = INTEGER;
  const Matrix alpha = SCALAR, a = MATRIX(n, n), x = VECTOR(n), beta = SCALAR, y = VECTOR(n);
  updated(call, alpha, shaped(a, part, MIRROR), x, beta, y);
}

RULE(gemm) {
  LAYOUT;
  const _Bool turns_a = IS_TRANSPOSED, turns_b = IS_TRANSPOSED;
  const long m = INTEGER, n = INTEGER, k = INTEGER;
  const Matrix alpha = SCALAR, a = FACTOR(turns_a, m, k), b = FACTOR(turns_b, k, n), beta = SCALAR, c = MATRIX(m, n);
  updated(call, alpha, a, b, beta, c);
}

RULE(symm) {
  LAYOUT;
  const _Bool is_right = IS_RIGHT;
  const enum Part part = PART;
  const long m = INTEGER, n = INTEGER, order = is_right ? n : m;
  const Matrix alpha = SCALAR, a = MATRIX(order, order), b = MATRIX(m, n), beta = SCALAR, c = MATRIX(m, n);
  updated(call, alpha, shaped(a, part, MIRROR), flipped_if(is_right, b), beta, flipped_if(is_right, c));
}

RULE(syrk) {
  LAYOUT;
  const enum Part part = PART;
  const _Bool turns = IS_TRANSPOSED;
  const long n = INTEGER, k = INTEGER;
  const Matrix alpha = SCALAR, a = FACTOR(turns, n, k), beta = SCALAR, c = MATRIX(n, n);
  updated(call, alpha, a, flipped(a), beta, shaped(c, part, ZEROS));
}

/* A vector is a matrix of one column, on the left and with no factor. */
static void triangular(Call *call, _Bool is_matrix, _Bool solves) {
  LAYOUT;
  const _Bool is_right = is_matrix && IS_RIGHT;
  const enum Part part = PART;
  const _Bool turns = IS_TRANSPOSED;
  const enum Rest diagonal = DIAGONAL;
  const long m = INTEGER, n = is_matrix ? INTEGER : 1, order = is_right ? n : m;
  const Matrix alpha = is_matrix ? SCALAR : NUMBER(1);
  const Matrix a = flipped_if(turns != is_right, shaped(MATRIX(order, order), part, diagonal));
  const Matrix b = flipped_if(is_right, is_matrix ? MATRIX(m, n) : VECTOR(m));
  if (solves) {
    scaled(call, alpha, b);
    solved(call, a, b, b);
  } else {
    multiplied(call, alpha, a, b);
  }
}

RULE(trmv) { triangular(call, 0, 0); }

RULE(trsv) { triangular(call, 0, 1); }

RULE(trmm) { triangular(call, 1, 0); }

RULE(trsm) { triangular(call, 1, 1); }

RULE(potrf) {
  LAYOUT;
  const enum Part part = PART;
  const long n = INTEGER;
  factored_by_cholesky(call, flipped_if(part == UPPER, shaped(MATRIX(n, n), part, ZEROS)));
}

RULE(potrs) {
  LAYOUT;
  const enum Part part = PART;
  const long n = INTEGER, count = INTEGER;
  const Matrix l = flipped_if(part == UPPER, shaped(MATRIX(n, n), part, ZEROS)), b = MATRIX(n, count);
  solved_twice(call, l, flipped(l), b, b);
}

RULE(getrf) {
  LAYOUT;
  const long m = INTEGER, n = INTEGER;
  const Matrix a = MATRIX(m, n);
  factored_with_pivots(call, a, PIVOTS);
}

RULE(getrs) {
  LAYOUT;
  const _Bool turns = IS_TRANSPOSED;
  const long n = INTEGER, count = INTEGER;
  const Matrix a = MATRIX(n, n);
  const int *pivots = PIVOTS;
  solved_with_pivots(call, turns, a, pivots, MATRIX(n, count));
}

RULE(gesv) {
  LAYOUT;
  const long n = INTEGER, count = INTEGER;
  const Matrix a = MATRIX(n, n);
  const int *pivots = PIVOTS;
  if (!count && !is_empty(a.shadow))
    PUBLIC(stop_hook)(call->message, "without a right-hand side, only some libraries factor the matrix");
  factored_with_pivots(call, a, pivots);
  solved_with_pivots(call, 0, a, pivots, MATRIX(n, count));
}
