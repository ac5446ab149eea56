/* BLAS and LAPACK as plain loops, which the engine can differentiate to any order, and can run again from a
 * checkpoint. Wherever a hook will not do, these stand for the library. */

#include "libraries/blas/models/verbs.h"

#include "abi/matrices.h"
#include "libraries/blas/arguments.h"
#include "libraries/blas/call.h"
#include "libraries/blas/numbers.h"
#include "libraries/blas/verbs.h"
#include "libraries/hooks.h"

#include <math.h>
#include <stdlib.h>

/* The engine must see each array apart, so no helper stays a call. */
#pragma clang attribute push(INLINE, apply_to = function)

void stop(UNUSED const Call *call, UNUSED const char *reason) {}

Matrix array(UNUSED Call *call, UNUSED const Argument *argument, View value) { return (Matrix){value, {0}, 0}; }

inline View blank(long rows, long columns) {
  return in_columns(calloc(rows > 0 && columns > 0 ? rows * columns : 1, sizeof(Scalar)), rows, columns);
}

inline View copied(View view) { return expand(blank(view.rows, view.columns), view); }

/* Under a factor of zero, the number need not have been set. Attaching it to itself freezes it, so that it has a
 * definite value. */
static inline Scalar times(Scalar factor, Scalar given) {
  const Scalar number = SCALAR_OF(ATTACH(__real__ given, __real__ given), ATTACH(__imag__ given, __imag__ given));
  return factor == 0 && !isfinite(__real__ number + __imag__ number) ? 0 : factor * number;
}

#if IS_COMPLEX
void transformed(UNUSED Call *call, _Bool is_inverse, Matrix x) {
  const View old = copied(x.value);
  FOR_EACH(x.value) {
    Scalar sum = 0;
    for (long k = 0; k < old.rows; k++) {
      const double angle = (is_inverse ? 2 : -2) * M_PI * (i * k % old.rows) / old.rows;
      sum += times(__builtin_complex((Real)cos(angle), (Real)sin(angle)), get(old, k, j));
    }
    set(x.value, i, j, sum);
  }
  free(old.at);
}
#endif

void scaled(UNUSED Call *call, Matrix beta, Matrix c) {
  const Scalar factor = get(beta.value, 0, 0);
  FOR_EACH(c.value)
    set(c.value, i, j, times(factor, get(c.value, i, j)));
}

void updated(Call *call, Matrix alpha, Matrix a, Matrix b, Matrix beta, Matrix c) {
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

void multiplied(Call *call, Matrix alpha, Matrix triangle, Matrix b) {
  updated(call, alpha, triangle, b, NUMBER(0), b);
}

void solved(UNUSED Call *call, Matrix triangle, Matrix x, UNUSED Matrix solution) {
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

void solved_twice(Call *call, Matrix first, Matrix second, Matrix x, Matrix solution) {
  solved(call, first, x, solution);
  solved(call, second, x, solution);
}

void factored_by_cholesky(Call *call, Matrix factor) {
  const View l = factor.value;
  for (long j = 0; j < l.rows && !call->status; j++)
    for (long i = j; i < l.rows && !call->status; i++) {
      Scalar rest = get(l, i, j);
      for (long p = 0; p < j; p++)
        rest -= get(l, i, p) * CONJUGATE(get(l, j, p));
      call->status = i == j && !(__real__ rest > 0) ? j + 1 : 0;
      set(l, i, j, call->status ? rest : i == j ? F(sqrt)(__real__ rest) : rest / __real__ get(l, j, j));
    }
}

static inline Real size_of(Scalar number) { return F(fabs)(__real__ number) + F(fabs)(__imag__ number); }

static inline void set_integer(const Call *call, void *integers, long index, long value) {
  if (call->integer_size == sizeof(long))
    ((long *)integers)[index] = value;
  else
    ((int *)integers)[index] = value;
}

void factored_with_pivots(Call *call, Matrix matrix, void *pivots) {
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

void solved_with_pivots(Call *call, enum Turn how, Matrix a, const int *pivots, Matrix x) {
  const Matrix l = turned_by(how, shaped(a, LOWER, UNIT)), u = turned_by(how, shaped(a, UPPER, ZEROS));
  exchange_rows(x.value, pivots, how ? 0 : a.value.rows, 0);
  solved_twice(call, how ? u : l, how ? l : u, x, x);
  exchange_rows(x.value, pivots, how ? a.value.rows : 0, 1);
}

void measured(UNUSED Call *call, _Bool is_euclidean, Matrix x, Matrix norm) {
  Real sum = 0;
  for (long i = 0; i < x.value.rows && (is_euclidean || x.value.down > 0); i++) {
    const Scalar number = get(x.value, i, 0);
    sum += is_euclidean ? __real__(number * CONJUGATE(number)) : size_of(number);
  }
  set(norm.value, 0, 0, is_euclidean ? F(sqrt)(sum) : sum);
}

#pragma clang attribute pop
