/* BLAS and LAPACK as plain loops, which the engine can differentiate to any order, and replay. This is compiled once
 * for each precision.
 *
 * They stand for the routines of `routines.h` where hooks will not do, and always for the decompositions. */

#include "hooks.h"
#include "numbers.h"

#include <float.h>
#include <math.h>

/* The engine must see each array apart, so nothing stays a call. */
#pragma clang attribute push(INLINE, apply_to = function)

#include "views.h"

#include "arguments.h"

#define MATH(name) JOIN(name, SUFFIX)
#define ATTACH MATH(PUBLIC(attach))
#define DETACH MATH(PUBLIC(detach))
__attribute__((const)) Real ATTACH(Real, Real), DETACH(Real);

typedef struct {
  Reader reader;
  /* The library's own, and how many bytes its integers have. */
  void *routine;
  size_t integer_size;
  /* To which order derivatives must be exact. */
  int order;
  long status;
} Call;

static inline void stop(UNUSED const Call *call, UNUSED const char *reason) {}

static inline Matrix array(UNUSED Call *call, UNUSED const Argument *argument, View value) {
  return (Matrix){value, {0}, 0};
}

static inline View blank(long rows, long columns) {
  return in_columns(calloc(rows > 0 && columns > 0 ? rows * columns : 1, sizeof(Scalar)), rows, columns);
}

static inline View copied(View view) { return expand(blank(view.rows, view.columns), view); }

/* Under a factor of zero, the number need not have been set. Attached to itself, it has at least some one value. */
static inline Scalar times(Scalar factor, Scalar given) {
  const Scalar number = SCALAR_OF(ATTACH(__real__ given, __real__ given), ATTACH(__imag__ given, __imag__ given));
  return factor == 0 && !isfinite(__real__ number + __imag__ number) ? 0 : factor * number;
}

static inline void scaled(UNUSED Call *call, Matrix beta, Matrix c) {
  const Scalar factor = get(beta.value, 0, 0);
  FOR_EACH(c.value) set(c.value, i, j, times(factor, get(c.value, i, j)));
}

static inline void updated(Call *call, Matrix alpha, Matrix a, Matrix b, Matrix beta, Matrix c) {
  const View left = copied(turned(a.value)), right = copied(b.value);
  const Scalar factor = get(alpha.value, 0, 0);
  scaled(call, beta, c);
  FOR_EACH(c.value) {
    Scalar sum = 0;
    for (long p = 0; p < right.rows; p++)
      sum += get(left, p, i) * get(right, p, j);
    set(c.value, i, j, get(c.value, i, j) + times(factor, sum));
  }
  free(left.at), free(right.at);
}

static inline void multiplied(Call *call, Matrix alpha, Matrix triangle, Matrix b) {
  updated(call, alpha, triangle, b, NUMBER(0), b);
}

static inline void solved(UNUSED Call *call, Matrix triangle, Matrix x, UNUSED Matrix solution) {
  const View a = triangle.value;
  for (long j = 0; j < x.value.columns; j++)
    for (long step = 0; step < a.rows; step++) {
      const long i = a.part == LOWER ? step : a.rows - 1 - step, first = a.part == LOWER ? 0 : i + 1;
      Scalar rest = get(x.value, i, j);
      for (long p = first; p < first + step; p++)
        rest -= get(a, i, p) * get(x.value, p, j);
      set(x.value, i, j, a.rest == UNIT ? rest : rest / get(a, i, i));
    }
}

static inline void solved_twice(Call *call, Matrix first, Matrix second, Matrix x, Matrix solution) {
  solved(call, first, x, solution);
  solved(call, second, x, solution);
}

static inline void factored_by_cholesky(Call *call, Matrix factor) {
  const View l = factor.value;
  for (long j = 0; j < l.rows && !call->status; j++)
    for (long i = j; i < l.rows && !call->status; i++) {
      Scalar rest = get(l, i, j);
      for (long p = 0; p < j; p++)
        rest -= get(l, i, p) * CONJUGATE(get(l, j, p));
      call->status = i == j && !(__real__ rest > 0) ? j + 1 : 0;
      set(l, i, j, call->status ? rest : i == j ? MATH(sqrt)(__real__ rest) : rest / __real__ get(l, j, j));
    }
}

static inline Real size_of(Scalar number) { return MATH(fabs)(__real__ number) + MATH(fabs)(__imag__ number); }

static inline void set_integer(const Call *call, void *integers, long index, long value) {
  if (call->integer_size == sizeof(long))
    ((long *)integers)[index] = value;
  else
    ((int *)integers)[index] = value;
}

static inline void factored_with_pivots(Call *call, Matrix matrix, void *pivots) {
  const View a = matrix.value;
  for (long k = 0; k < a.rows && k < a.columns; k++) {
    long best = k;
    for (long i = k + 1; i < a.rows; i++)
      best = size_of(get(a, i, k)) > size_of(get(a, best, k)) ? i : best;
    set_integer(call, pivots, k, best + 1);
    swap_rows(a, k, best);
    if (get(a, k, k) == 0) {
      call->status = call->status ?: k + 1;
      continue;
    }
    for (long i = k + 1; i < a.rows; i++) {
      const Scalar multiple = get(a, i, k) / get(a, k, k);
      set(a, i, k, multiple);
      for (long j = k + 1; j < a.columns; j++)
        set(a, i, j, get(a, i, j) - multiple * get(a, k, j));
    }
  }
}

static inline void solved_with_pivots(Call *call, enum Turn how, Matrix a, const int *pivots, Matrix x) {
  const Matrix l = turned_by(how, shaped(a, LOWER, UNIT)), u = turned_by(how, shaped(a, UPPER, ZEROS));
  exchange_rows(x.value, pivots, how ? 0 : a.value.rows, 0);
  solved_twice(call, how ? u : l, how ? l : u, x, x);
  exchange_rows(x.value, pivots, how ? a.value.rows : 0, 1);
}

static inline void measured(UNUSED Call *call, _Bool is_euclidean, Matrix x, Matrix norm) {
  Real sum = 0;
  for (long i = 0; i < x.value.rows && (is_euclidean || x.value.down > 0); i++) {
    const Scalar number = get(x.value, i, 0);
    sum += is_euclidean ? __real__(number * CONJUGATE(number)) : size_of(number);
  }
  set(norm.value, 0, 0, is_euclidean ? MATH(sqrt)(sum) : sum);
}

/* It returns LAPACK's status, which the caller hands on. */
#define ROUTINE(name)                                                                                                  \
  static inline void model_of_##name(Call *call);                                                                      \
  long OWN(model_##name)(enum Spelling spelling, const Argument *arguments, void *routine, size_t integer_size,        \
                         int order) {                                                                                  \
    Call call = {{spelling, arguments, 0}, routine, integer_size, order, 0};                                           \
    model_of_##name(&call);                                                                                            \
    return call.status;                                                                                                \
  }                                                                                                                    \
  static inline void model_of_##name(Call *call)

#include "routines.h"

#pragma clang attribute pop

#if !IS_COMPLEX
#include "spectra.h"

#include "decompositions.h"
#endif
