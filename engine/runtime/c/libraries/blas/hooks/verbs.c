/* The derivatives of BLAS and LAPACK. Each verb states its tangent as linear steps: some before the routine runs,
 * and some after. That one statement serves both modes. */

#include "libraries/blas/verbs.h"
#include "abi/matrices.h"
#include "base/names.h"
#include "base/real.h"
#include "libraries/blas/arguments.h"
#include "libraries/blas/call.h"
#include "libraries/blas/hooks/linear.h"
#include "libraries/blas/views.h"
#include "libraries/hooks.h"
#include "loops/reports.h"
#include "tags/dense.h"
#include "tape/steps.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

_Noreturn void stop(const Call *call, const char *reason) { PUBLIC(stop_hook)(call->message, reason); }

static View gathered(Call *call, const Argument *argument, View value) {
  View shadow = in_columns(NULL, value.rows, value.columns);
  shadow.is_real = value.is_real;
  if (value.rows <= 0 || value.columns <= 0)
    return shadow;
  Gathered *it = call->gathered_end++;
  it->floats = (Tagged){value.at,
                        (uintptr_t)argument->shadow,
                        argument->tagged_lane - 1,
                        value.rows,
                        value.columns,
                        value.down,
                        value.across,
                        REAL_KIND,
                        IS_COMPLEX && !value.is_real};
  shadow.at = it->shadow = PUBLIC(gather)(call->worker.context, &it->floats, argument->is_shared, call->message);
  it->is_written = argument->is_written;
  return shadow;
}

void finish(Call *call) {
  for (const Gathered *it = call->gathered; it != call->gathered_end; it++) {
    if (it->is_written)
      PUBLIC(scatter)(call->worker.context, &it->floats, it->shadow);
    if (!call->is_reverse)
      free(it->shadow);
  }
  for (Scratch *next; call->scratch; call->scratch = next) {
    next = call->scratch->next;
    free(call->scratch);
  }
}

/* Tells a marked loop of the elements, in as few stretches as their strides allow. */
static void cover_view(const Call *call, const Argument *argument, View view) {
  view = view.down == 1 ? view : turned(view);
  const size_t size = IS_COMPLEX && !view.is_real ? sizeof(Scalar) : sizeof(Real);
  const long rows = view.down == 1 ? view.rows : 1;
  for (long j = 0; j < view.columns; j++)
    for (long i = 0; i < view.rows; i += rows) {
      char *const start = (char *)element(view, i, j);
      char *const shadow = argument->shadow ? (char *)argument->shadow + (start - (char *)argument->pointer) : NULL;
      cover_array(call->worker.context, start, rows * size, argument->is_written, argument->tagged_lane, shadow,
                  REAL_KIND);
    }
}

Matrix array(Call *call, const Argument *argument, View value) {
  if (call->worker.context->loop && !call->is_after && value.at)
    cover_view(call, argument, value);
  if (argument->tagged_lane)
    return (Matrix){value, gathered(call, argument, value), argument->is_intact};
  if (argument->needs_shadow && !argument->shadow && value.rows > 0 && value.columns > 0)
    stop(call, NO_SHADOW);
  View shadow = value;
  shadow.at = argument->shadow ? (char *)argument->shadow + ((char *)value.at - (char *)argument->pointer) : NULL;
  shadow.is_shared = argument->is_shared;
  return (Matrix){value, shadow, argument->is_intact};
}

void transformed(Call *call, _Bool is_inverse, Matrix x) {
  if (!call->is_after)
    transform(call, x, is_inverse);
}

void scaled(Call *call, Matrix beta, Matrix c) {
  if (!c.value.down && c.value.rows > 1)
    stop(call, "its result has a stride of zero");
  if (!call->is_after) {
    rescale(call, c, get(beta.value, 0, 0));
    add_weighed(call, c, beta, c, NULL);
  }
}

void updated(Call *call, Matrix alpha, Matrix a, Matrix b, Matrix beta, Matrix c) {
  scaled(call, beta, c);
  if (!call->is_after) {
    add_terms(call, c, get(alpha.value, 0, 0), a, b);
    add_weighed(call, c, alpha, a, &b);
  }
}

void multiplied(Call *call, Matrix alpha, Matrix triangle, Matrix b) {
  if (!call->is_after) {
    multiply_by(call, b, get(alpha.value, 0, 0), triangle);
    add_term(call, b, get(alpha.value, 0, 0), triangle, &b);
    add_weighed(call, b, alpha, triangle, &b);
  }
}

void solved(Call *call, Matrix triangle, Matrix x, Matrix solution) {
  if (call->is_after) {
    add_term(call, x, -1, triangle, &solution);
    divide_by(call, x, triangle);
  }
}

void solved_twice(Call *call, Matrix first, Matrix second, Matrix x, Matrix solution) {
  if (call->is_after) {
    solved(call, first, x, first.shadow.at ? product(call, second, solution) : solution);
    solved(call, second, x, solution);
  }
}

/* With a = l l^H, l' = l phi(l \ a' / l^H), where phi keeps the lower triangle and half of the diagonal. If a minor is
 * not positive, only the factor before it is complete. */
void factored_by_cholesky(Call *call, Matrix whole) {
  if (!call->is_after)
    return;
  const long n = whole.value.rows, k = regular_rows(whole.value, 1);
  leave_undefined(call, shaped(block(whole, k, 0, n - k, k), WHOLE, ZEROS));
  leave_undefined(call, block(whole, k, k, n - k, n - k));
  const Matrix t = temporary(call, k, k);
  Matrix l = block(whole, 0, 0, k, k);
  l.value = kept(call, l), l.is_intact = 1;
  add_term(call, t, 1, shaped(l, LOWER, HERMITIAN), NULL);
  divide_by(call, t, l);
  divide_by(call, flipped(t), conjugate_if(1, l));
  rescale(call, shaped(t, UPPER, STRICT), 0);
  rescale(call, diagonal_of(t), 0.5);
  multiply_by(call, t, 1, l);
  rescale(call, l, 0);
  add_term(call, l, 1, t, NULL);
}

/* With p a = l u and t = l \ p a' / u in the leading square, l' = l below(t) and u' = (t - below(t)) u. That square
 * ends before the first pivot that is zero. The pivot's own row still has a derivative, which a determinant needs. */
void factored_with_pivots(Call *call, Matrix a, void *pivots) {
  if (!call->is_after)
    return;
  const long m = a.value.rows, n = a.value.columns, k = regular_rows(a.value, 0);
  a.value = kept(call, a), a.is_intact = 1;
  const Matrix square = block(a, 0, 0, k, k), l = shaped(square, LOWER, UNIT), u = shaped(square, UPPER, ZEROS);
  const Matrix t = temporary(call, k, k), turned_l = flipped(l);
  const Matrix below = block(a, k, 0, m - k, k), beside = block(a, 0, k, k, n - k);
  permute(call, a, pivots, m < n ? m : n, 0);
  add_term(call, t, 1, square, NULL);
  divide_by(call, t, l);
  divide_by(call, flipped(t), flipped(u));
  rescale(call, square, 0);
  add_term(call, turned_l, 1, flipped(shaped(t, LOWER, STRICT)), &turned_l);
  add_term(call, u, 1, shaped(t, UPPER, ZEROS), &u);
  solved(call, flipped(u), flipped(below), flipped(below));
  solved(call, l, beside, beside);
  if (k < m && k < n) {
    add_terms(call, block(a, k, k, 1, n - k), -1, block(below, 0, 0, 1, k), beside);
    leave_undefined(call, block(a, k + 1, k, m - k - 1, n - k));
  }
}

void solved_with_pivots(Call *call, enum Turn how, Matrix a, const int *pivots, Matrix x) {
  const Matrix l = turned_by(how, shaped(a, LOWER, UNIT)), u = turned_by(how, shaped(a, UPPER, ZEROS));
  if (call->is_after && how) {
    const Matrix solution = copy_of(call, x.value);
    exchange_rows(solution.value, pivots, a.value.rows, 0);
    solved_twice(call, u, l, x, solution);
    permute(call, x, pivots, a.value.rows, 1);
  } else if (call->is_after) {
    permute(call, x, pivots, a.value.rows, 0);
    solved_twice(call, l, u, x, x);
  }
}

/* The result's gradient is x / |x|, or the signs of its parts. */
void measured(Call *call, _Bool is_euclidean, Matrix x, Matrix norm) {
  scaled(call, NUMBER(0), norm);
  if (!call->is_after || is_empty(x.shadow) || (is_euclidean ? !*(Real *)norm.value.at : x.value.down <= 0))
    return;
  const Matrix slopes = conjugate_if(1, copy_of(call, x.value));
  for (Real *slope = slopes.value.at; slope != element(slopes.value, x.value.rows, 0); slope++)
    *slope = is_euclidean ? *slope / *(Real *)norm.value.at : *slope < 0 ? -1 : 1;
  add_term(call, norm, 1, flipped(x), &slopes);
}
