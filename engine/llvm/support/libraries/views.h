/* Matrices, wherever their elements lie, and the few products and solutions that all derivatives are made of. */

enum Part { WHOLE, LOWER, UPPER };
/* What stands outside the part and on the diagonal. A strict triangle has zeros there. */
enum Rest { ZEROS, MIRROR, UNIT, STRICT };

typedef struct {
  Real *at;
  long rows, columns, down, across;
  enum Part part;
  enum Rest rest;
  _Bool is_shared;
} View;

enum Operation { DOT, AXPY, GEMV, GER, GEMM, TRMM, TRSM };

/* A call of the library, on matrices in columns. A vector's step stands for its leading dimension. */
typedef struct {
  enum Operation operation;
  _Bool turns_a, turns_b, is_right, is_upper, is_unit;
  long m, n, k;
  Real alpha, *a, *b, *c;
  long lda, ldb, ldc;
} Order;

typedef struct {
  Context *context;
  void (*library)(Order *);
} Worker;

static View in_columns(Real *at, long rows, long columns) {
  return (View){at, rows, columns, 1, rows + !rows, WHOLE, ZEROS, 0};
}

static View blank(long rows, long columns) { return in_columns(zeroed(rows * columns * sizeof(Real)), rows, columns); }

static View turned(View view) {
  const enum Part part = view.part == WHOLE ? WHOLE : LOWER + UPPER - view.part;
  return (View){view.at, view.columns, view.rows, view.across, view.down, part, view.rest, view.is_shared};
}

static _Bool is_empty(View view) { return !view.at || view.rows <= 0 || view.columns <= 0; }

static _Bool is_in_columns(View view) {
  return (view.down == 1 || view.rows == 1) && (view.across >= view.rows || view.columns == 1);
}

static long leading(View view) { return view.columns == 1 ? view.rows : view.across; }

static _Bool is_at_hand(View view) {
  const long step = view.columns == 1 ? view.down : view.rows == 1 ? view.across : 0;
  return !view.is_shared && (step || is_in_columns(view) || is_in_columns(turned(view)));
}

/* Visits the elements that are stored. */
#define FOR_EACH(view)                                                                                                 \
  for (long j = 0, gap = view.rest >= UNIT; j < view.columns; j++)                                                     \
    for (long i = view.part == LOWER ? j + gap : 0,                                                                    \
              end = view.part == UPPER && j + 1 - gap < view.rows ? j + 1 - gap : view.rows;                           \
         i < end; i++)

static inline Real *element(View view, long i, long j) { return view.at + i * view.down + j * view.across; }

static void scale(Real factor, View view) {
  if (factor != 1)
    FOR_EACH(view) {
      Real *place = element(view, i, j);
      *place = factor ? factor * *place : 0;
    }
}

/* Writes the whole matrix that a view stands for, over zeros. */
static View expand(View to, View from) {
  FOR_EACH(from) {
    to.at[i + j * to.across] = *element(from, i, j);
    if (from.rest == MIRROR)
      to.at[j + i * to.across] = to.at[i + j * to.across];
  }
  for (long i = 0; from.rest == UNIT && i < from.rows && i < from.columns; i++)
    to.at[i + i * to.across] = 1;
  return to;
}

/* The transpose of that. */
static void fold(View to, Real factor, View from) {
  FOR_EACH(to) {
    const Real mirrored = to.rest == MIRROR && i != j ? *element(from, j, i) : 0;
    const Real term = factor * (*element(from, i, j) + mirrored);
    if (to.is_shared)
      (sizeof(Real) == 4 ? PUBLIC(add_shared_2) : PUBLIC(add_shared_3))(element(to, i, j), &term);
    else
      *element(to, i, j) += term;
  }
}

/* The view itself if the library can take it, and else a copy. */
static View dense(View view) {
  return view.part == WHOLE && is_at_hand(view) ? view : expand(blank(view.rows, view.columns), view);
}

static void drop(View copy, View original) {
  if (copy.at != original.at)
    free(copy.at);
}

/* Of a column, as the library takes it: from its lowest address. */
static Real *as_vector(View view, long *step) {
  *step = view.rows == 1 ? 1 : view.down;
  return view.at + (*step < 0 ? (view.rows - 1) * *step : 0);
}

static Real *as_matrix(View view, _Bool *turns, long *lead) {
  *turns = !is_in_columns(view);
  *lead = leading(*turns ? turned(view) : view);
  return view.at;
}

static void multiply_dense(Worker worker, Real alpha, View a, View b, View c) {
  if (c.columns > 1 && (c.rows == 1 || !is_in_columns(c)))
    return multiply_dense(worker, alpha, turned(b), turned(a), turned(c));
  Order order = {GEMM, .m = c.rows, .n = c.columns, .k = a.columns, .alpha = alpha};
  if (order.n == 1) {
    order.operation = order.k == 1 ? AXPY : order.m == 1 ? DOT : GEMV;
    order.alpha *= order.operation == AXPY ? *b.at : 1;
    order.a = order.operation == GEMV ? as_matrix(a, &order.turns_a, &order.lda)
                                      : as_vector(order.operation == DOT ? turned(a) : a, &order.lda);
    order.b = as_vector(b, &order.ldb);
    order.c = as_vector(c, &order.ldc);
  } else {
    order.operation = order.k == 1 ? GER : GEMM;
    order.a = order.k == 1 ? as_vector(a, &order.lda) : as_matrix(a, &order.turns_a, &order.lda);
    order.b = order.k == 1 ? as_vector(turned(b), &order.ldb) : as_matrix(b, &order.turns_b, &order.ldb);
    order.c = as_matrix(c, &(_Bool){0}, &order.ldc);
  }
  worker.library(&order);
}

/* Adds to `c` a product, or only `a` if there is no `b`. */
static void multiply(Worker worker, Real alpha, View a, View b, View c) {
  if (!alpha || is_empty(a) || is_empty(c))
    return;
  const View left = dense(a);
  if (b.at) {
    const View right = dense(b), sum = c.part == WHOLE && is_at_hand(c) ? c : blank(c.rows, c.columns);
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

/* Multiplies in place by a triangle, or by its inverse. */
static void apply(Worker worker, enum Operation operation, Real alpha, View triangle, View b) {
  const _Bool is_direct = is_at_hand(b) && (is_in_columns(b) || is_in_columns(turned(b)));
  const View copy = is_direct ? b : expand(blank(b.rows, b.columns), b);
  Order order = {operation, .is_unit = triangle.rest == UNIT, .alpha = alpha};
  order.b = as_matrix(copy, &order.is_right, &order.ldb);
  order.a = as_matrix(triangle, &order.turns_a, &order.lda);
  order.is_upper = (triangle.part == UPPER) != order.turns_a;
  order.turns_a ^= order.is_right;
  order.m = order.is_right ? b.columns : b.rows;
  order.n = order.is_right ? b.rows : b.columns;
  worker.library(&order);
  if (!is_direct)
    FOR_EACH(b) * element(b, i, j) = *element(copy, i, j);
  drop(copy, b);
}

/* The pivots count from one. */
static void swap_rows(View view, const int *pivots, long count, _Bool is_backwards) {
  for (long step = 0; step < count; step++)
    for (long i = is_backwards ? count - 1 - step : step, j = 0; j < view.columns; j++) {
      Real *one = element(view, i, j), *other = element(view, pivots[i] - 1, j), held = *one;
      *one = *other;
      *other = held;
    }
}
