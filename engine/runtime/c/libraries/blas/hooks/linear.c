/* Linear steps on shadows. Forward mode runs each step at once. Reverse mode tapes it, with a copy of each value
 * that may change meanwhile, and runs its transpose later. */

#include "libraries/blas/hooks/linear.h"

#include "base/context.h"
#include "base/names.h"
#include "libraries/blas/hooks/products.h"
#include "libraries/blas/orders.h"
#include "libraries/hooks.h"
#include "tape/steps.h"

#include <stddef.h>
#include <string.h>

typedef struct {
  enum { SCALE, ADD, WEIGH, MULTIPLY, SOLVE, SWAP, TRANSFORM, FORGET } action;
  Scalar alpha;
  View to, from, factor;
  const int *pivots;
  long count;
  _Bool is_backwards;
  const char *message;
  void (*library)(Order *);
} Step;

static Scalar inner_product(View shadow, View factor) {
  Scalar sum = 0;
  FOR_EACH(shadow)
    sum += get(shadow, i, j) * CONJUGATE(get(factor, i, j));
  return sum;
}

static void forget(const Step *step, _Bool is_transposed) {
  FOR_EACH(step->to) {
    if (!is_transposed)
      set(step->to, i, j, __builtin_nan(""));
    else if (get(step->to, i, j) != 0)
      PUBLIC(stop_hook)(step->message, "its factorisation has broken down, and the part after that is used");
  }
}

static void run(Worker worker, const Step *step, _Bool is_transposed) {
  const View to = step->to, from = step->from, factor = is_transposed ? conjugated(turned(step->factor)) : step->factor;
  const Scalar alpha = is_transposed ? CONJUGATE(step->alpha) : step->alpha;
  switch (step->action) {
  case SCALE:
    return scale(alpha, to);
  case ADD:
    return multiply(worker, alpha, is_transposed ? to : from, factor, is_transposed ? from : to);
  case WEIGH:
    if (is_transposed)
      return fold(from, 1, in_columns((Scalar[]){inner_product(to, step->factor)}, 1, 1));
    return multiply(worker, get(from, 0, 0), factor, (View){0}, to);
  case MULTIPLY:
  case SOLVE:
    return apply(worker, step->action == SOLVE ? TRSM : TRMM, alpha, factor, to);
  case SWAP:
    return exchange_rows(to, step->pivots, step->count, step->is_backwards != is_transposed);
  case TRANSFORM:
    return worker.library(
        &(Order){FOURIER, step->is_backwards != is_transposed, .m = to.rows, .n = to.columns, .c = to.at});
  case FORGET:
    return forget(step, is_transposed);
  }
}

static void OWN(reverse_step)(Context *context, void *step) {
  run((Worker){context, ((Step *)step)->library}, step, 1);
}

static void take_step(Call *call, Step step) {
  step.library = call->worker.library;
  if (is_empty(step.to))
    return;
  if (call->is_reverse)
    *(Step *)PUBLIC(add_step)(call->worker.context, sizeof step, OWN(reverse_step)) = step;
  else
    run(call->worker, &step, 0);
}

/* Memory that lasts for as long as the call's steps need it. */
static void *reserve(Call *call, size_t size) {
  if (call->is_reverse)
    return PUBLIC(add_step)(call->worker.context, size, NULL);
  Scratch *scratch = zeroed(sizeof(Scratch) + size);
  scratch->next = call->scratch;
  return (call->scratch = scratch)->numbers;
}

static Matrix constant(Call *call, long rows, long columns) {
  const size_t size = rows > 0 && columns > 0 ? rows * columns * sizeof(Scalar) : 0;
  return (Matrix){in_columns(memset(reserve(call, size), 0, size), rows, columns), {0}, 1};
}

Matrix copy_of(Call *call, View view) {
  const _Bool turns = !is_in_columns(view) && view.columns > 1;
  view = turns ? turned(view) : view;
  const View copy = expand(constant(call, view.rows, view.columns).value, view);
  return (Matrix){turns ? turned(copy) : copy, {0}, 1};
}

View kept(Call *call, Matrix matrix) {
  if (matrix.is_intact || !call->is_reverse)
    return matrix.value;
  View copy = copy_of(call, matrix.value).value;
  copy.part = matrix.value.part;
  copy.rest = matrix.value.rest;
  return copy;
}

Matrix product(Call *call, Matrix a, Matrix b) {
  const Matrix result = constant(call, a.value.rows, b.value.columns);
  multiply(call->worker, 1, a.value, b.value, result.value);
  return result;
}

void rescale(Call *call, Matrix c, Scalar beta) {
  if (beta != 1)
    take_step(call, (Step){SCALE, beta, .to = c.shadow});
}

Matrix temporary(Call *call, long rows, long columns) {
  const Matrix matrix = {in_columns(NULL, rows, columns), constant(call, rows, columns).value, 0};
  rescale(call, matrix, 0);
  return matrix;
}

void add_term(Call *call, Matrix c, Scalar alpha, Matrix a, const Matrix *b) {
  if (alpha != 0 && !is_empty(a.shadow) && !is_empty(c.shadow))
    take_step(call, (Step){ADD, alpha, c.shadow, a.shadow, .factor = b ? kept(call, *b) : (View){0}});
}

void add_terms(Call *call, Matrix c, Scalar alpha, Matrix a, Matrix b) {
  const Matrix left = flipped(a);
  add_term(call, c, alpha, a, &b);
  add_term(call, flipped(c), alpha, flipped(b), &left);
}

void add_weighed(Call *call, Matrix c, Matrix weight, Matrix a, const Matrix *b) {
  if (!weight.shadow.at || is_empty(c.shadow))
    return;
  const _Bool is_unread = get(weight.value, 0, 0) == 0;
  const View factor = b ? product(call, a, *b).value : is_unread ? copy_of(call, a.value).value : kept(call, a);
  if (is_unread)
    FOR_EACH(factor)
      if (!__builtin_isfinite(__real__ get(factor, i, j) + __imag__ get(factor, i, j)))
        set(factor, i, j, 0);
  take_step(call, (Step){WEIGH, 1, c.shadow, weight.shadow, .factor = factor});
}

void leave_undefined(Call *call, Matrix x) {
  take_step(call, (Step){FORGET, .to = x.shadow, .message = call->message});
}

void multiply_by(Call *call, Matrix x, Scalar alpha, Matrix triangle) {
  take_step(call, (Step){MULTIPLY, alpha, x.shadow, .factor = kept(call, triangle)});
}

void divide_by(Call *call, Matrix x, Matrix triangle) {
  take_step(call, (Step){SOLVE, 1, x.shadow, .factor = kept(call, triangle)});
}

void permute(Call *call, Matrix x, const int *pivots, long count, _Bool is_backwards) {
  int *copy = reserve(call, count > 0 ? count * sizeof *copy : 0);
  for (long index = 0; index < count; index++)
    copy[index] = pivot_at(pivots, count, index);
  take_step(call, (Step){SWAP, .to = x.shadow, .pivots = copy, .count = count, .is_backwards = is_backwards});
}

void transform(Call *call, Matrix x, _Bool is_inverse) {
  take_step(call, (Step){TRANSFORM, .to = x.shadow, .is_backwards = is_inverse});
}
