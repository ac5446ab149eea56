/* Turns products and solutions of views into orders. A view that the library cannot take as it is, or that other
 * threads add to, goes through a dense copy. */

#include "libraries/blas/hooks/products.h"

#include "abi/matrices.h"
#include "base/names.h"
#include "base/real.h"
#include "libraries/hooks.h"
#include "shadows/atomics.h"

#include <stdlib.h>

static View blank(long rows, long columns) {
  return in_columns(zeroed(rows * columns * sizeof(Scalar)), rows, columns);
}

_Bool is_in_columns(View view) {
  return (view.down == 1 || view.rows == 1) && (view.across >= view.rows || view.columns == 1);
}

static long leading(View view) { return view.columns == 1 ? view.rows : view.across; }

static _Bool is_matrix_at_hand(View view) {
  return !view.is_shared && !view.is_conjugate && !view.is_real && (is_in_columns(view) || is_in_columns(turned(view)));
}

static _Bool is_at_hand(View view) {
  const long step = view.columns == 1 ? view.down : view.rows == 1 ? view.across : 0;
  return view.part == WHOLE && (is_matrix_at_hand(view) || (step && !view.is_shared && !IS_COMPLEX));
}

void fold(View to, Scalar factor, View from) {
  if (to.part == WHOLE && to.down != 1 && to.across == 1)
    to = turned(to), from = turned(from);
  FOR_EACH(to) {
    const _Bool is_twice = (to.rest == MIRROR || to.rest == HERMITIAN) && i != j;
    const Scalar mirrored = is_twice ? factor * get(from, j, i) : 0;
    const Scalar term = factor * get(from, i, j) + (to.rest == MIRROR ? mirrored : CONJUGATE(mirrored));
    const Real parts[] = {__real__ term, to.is_conjugate ? -__imag__ term : __imag__ term};
    for (int part = 0; part <= has_imaginary_part(to, i, j); part++)
      if (to.is_shared)
        OF_KIND(add_shared, REAL_KIND)(element(to, i, j) + part, parts + part);
      else
        element(to, i, j)[part] += parts[part];
  }
}

static View copied(View view) { return expand(blank(view.rows, view.columns), view); }

/* The view itself if the library can take it, and else a copy. */
static View dense(View view) { return is_at_hand(view) ? view : copied(view); }

static void drop(View copy, View original) {
  if (copy.at != original.at)
    free(copy.at);
}

/* A column as the library takes it: its lowest address, and its step. */
static Scalar *as_vector(View view, long *step) {
  *step = view.rows == 1 ? 1 : view.down;
  return (Scalar *)view.at + (*step < 0 ? (view.rows - 1) * *step : 0);
}

static Scalar *as_matrix(View view, _Bool *turns, long *lead) {
  *turns = !is_in_columns(view);
  *lead = leading(*turns ? turned(view) : view);
  return view.at;
}

static void multiply_dense(Worker worker, Scalar alpha, View a, View b, View c) {
  if (IS_COMPLEX ? !is_in_columns(c) : c.columns > 1 && (c.rows == 1 || !is_in_columns(c)))
    return multiply_dense(worker, alpha, turned(b), turned(a), turned(c));
  Order order = {GEMM, .m = c.rows, .n = c.columns, .k = a.columns, .alpha = alpha};
  if (order.n == 1 && !IS_COMPLEX) {
    order.operation = order.k == 1 ? AXPY : order.m == 1 ? DOT : GEMV;
    order.alpha *= order.operation == AXPY ? get(b, 0, 0) : 1;
    order.a = order.operation == GEMV ? as_matrix(a, &order.turns_a, &order.lda)
                                      : as_vector(order.operation == DOT ? turned(a) : a, &order.lda);
    order.b = as_vector(b, &order.ldb);
    order.c = as_vector(c, &order.ldc);
  } else {
    const _Bool is_outer = order.k == 1 && !IS_COMPLEX;
    order.operation = is_outer ? GER : GEMM;
    order.a = is_outer ? as_vector(a, &order.lda) : as_matrix(a, &order.turns_a, &order.lda);
    order.b = is_outer ? as_vector(turned(b), &order.ldb) : as_matrix(b, &order.turns_b, &order.ldb);
    order.c = as_matrix(c, &(_Bool){0}, &order.ldc);
  }
  worker.library(&order);
}

void multiply(Worker worker, Scalar alpha, View a, View b, View c) {
  if (alpha == 0 || is_empty(a) || is_empty(c))
    return;
  const View left = dense(a);
  if (b.at) {
    const View right = dense(b), sum = is_at_hand(c) ? c : blank(c.rows, c.columns);
    multiply_dense(worker, alpha, left, right, sum);
    if (sum.at != c.at)
      fold(c, 1, sum);
    drop(sum, c);
    drop(right, b);
  } else {
    fold(c, alpha, left);
  }
  drop(left, a);
}

void apply(Worker worker, enum Operation operation, Scalar alpha, View triangle, View b) {
  const View copy = is_matrix_at_hand(b) ? b : copied(b), a = is_matrix_at_hand(triangle) ? triangle : copied(triangle);
  Order order = {operation, .is_unit = triangle.rest == UNIT, .alpha = alpha};
  order.b = as_matrix(copy, &order.is_right, &order.ldb);
  order.a = as_matrix(a, &order.turns_a, &order.lda);
  order.is_upper = (triangle.part == UPPER) != order.turns_a;
  order.turns_a ^= order.is_right;
  order.m = order.is_right ? b.columns : b.rows;
  order.n = order.is_right ? b.rows : b.columns;
  worker.library(&order);
  if (copy.at != b.at)
    FOR_EACH(b)
      set(b, i, j, get(copy, i, j));
  drop(copy, b);
  drop(a, triangle);
}
