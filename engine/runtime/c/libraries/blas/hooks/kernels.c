/* Carries out orders where the program has no BLAS that a derivative could call. A large real product goes by tiles,
 * with the widest vectors that the processor has. */

#include "libraries/blas/hooks/kernels.h"

#include "abi/matrices.h"
#include "base/names.h"
#include "libraries/blas/orders.h"
#include "libraries/blas/views.h"
#include "libraries/hooks.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_PANEL = 256, TALLEST_BLOCK = 192, SMALLEST_TILED = 12 };

/* Adds a tile of `a b`, from panels that are packed along their depth. `c` is in columns. */
typedef void Tile(long depth, const Real *a, const Real *b, Real *c, long lead, long rows, long columns);

typedef struct {
  Tile *tile;
  long rows, columns;
} Kernel;

#define KERNEL(name, bytes, vectors, width, ...)                                                                       \
  __VA_ARGS__ static void tile_##name(long depth, const Real *a, const Real *b, Real *c, long lead, long rows,         \
                                      long columns) {                                                                  \
    _Pragma("clang fp contract(fast)") typedef Real Vector __attribute__((vector_size(bytes), aligned(4)));            \
    enum { LANES = bytes / sizeof(Real) };                                                                             \
    Vector sums[width][vectors] = {0};                                                                                 \
    _Pragma("nounroll") for (long p = 0; p < depth; p++, a += vectors * LANES, b += width)                             \
        _Pragma("unroll") for (int at = 0; at < width * vectors; at++) sums[at / vectors][at % vectors] +=             \
        ((const Vector *)a)[at % vectors] * b[at / vectors];                                                           \
    Real spilt[width * vectors * LANES];                                                                               \
    _Pragma("unroll") for (int at = 0; at < width * vectors; at++)((Vector *)spilt)[at] =                              \
        sums[at / vectors][at % vectors];                                                                              \
    _Pragma("nounroll") for (long j = 0; j < columns; j++) {                                                           \
      long i = 0;                                                                                                      \
      _Pragma("nounroll") for (; i + LANES <= rows; i += LANES) * (Vector *)(c + i + j * lead) +=                      \
          *(Vector *)(spilt + i + j * vectors * LANES);                                                                \
      SCALAR_LOOP for (; i < rows; i++) c[i + j * lead] += spilt[i + j * vectors * LANES];                             \
    }                                                                                                                  \
  }                                                                                                                    \
  static const Kernel name = {tile_##name, vectors * bytes / sizeof(Real), width};

#if !IS_COMPLEX
KERNEL(narrow, 16, 3, 4, )
#ifdef __x86_64__
KERNEL(with_avx2, 32, 3, 4, __attribute__((target("avx2,fma"))))
KERNEL(with_avx512, 64, 3, 8, __attribute__((target("avx512f"), min_vector_width(512))))
#endif

static const Kernel *best_kernel(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f"))
    return &with_avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return &with_avx2;
#endif
  return &narrow;
}

/* Packs `height` rows of each column in turn, with zeros where the view ends. */
static NOINLINE void pack(Real *panel, Real factor, View view, long first, long height) {
  const long rows = view.rows - first < height ? view.rows - first : height;
  if (rows < height)
    memset(panel, 0, height * view.columns * sizeof *panel);
  for (long j = 0; j < view.columns; j++, panel += height) {
    const Real *from = element(view, first, j);
    if (view.down == 1 && factor == 1)
      memcpy(panel, from, rows * sizeof *panel);
    else
      SCALAR_LOOP for (long i = 0; i < rows; i++) panel[i] = factor * from[i * view.down];
  }
}

static void add_by_tiles(Real alpha, View a, View b, View c) {
  const Kernel kernel = *best_kernel();
  Real *memory =
      allocated((TALLEST_BLOCK + 8) * (a.columns < DEEPEST_PANEL ? a.columns : DEEPEST_PANEL) * sizeof(Real) + 64);
  Real *left = __builtin_align_up(memory, 64);
  for (long p = 0; p < a.columns; p += DEEPEST_PANEL)
    for (long top = 0; top < c.rows; top += TALLEST_BLOCK) {
      const long depth = a.columns - p < DEEPEST_PANEL ? a.columns - p : DEEPEST_PANEL;
      const long rows = c.rows - top < TALLEST_BLOCK ? c.rows - top : TALLEST_BLOCK;
      Real *right = left + TALLEST_BLOCK * depth;
      for (long i = 0; i < rows; i += kernel.rows)
        pack(left + i * depth, 1, part_of(a, top, p, rows, depth), i, kernel.rows);
      for (long j = 0; j < c.columns; j += kernel.columns) {
        pack(right, alpha, turned(part_of(b, p, 0, depth, c.columns)), j, kernel.columns);
        for (long i = 0; i < rows; i += kernel.rows)
          kernel.tile(depth, left + i * depth, right, element(c, top + i, j), c.across,
                      rows - i < kernel.rows ? rows - i : kernel.rows,
                      c.columns - j < kernel.columns ? c.columns - j : kernel.columns);
      }
    }
  free(memory);
}
#endif

static NOINLINE void add_multiple(long count, Scalar factor, const Scalar *restrict from, long from_step,
                                  Scalar *restrict to, long to_step) {
  if (from_step == 1 && to_step == 1)
    for (long i = 0; i < count; i++)
      to[i] += factor * from[i];
  else
    SCALAR_LOOP for (long i = 0; i < count; i++) to[i * to_step] += factor * from[i * from_step];
}

static NOINLINE Scalar sum_of_products(long count, const Scalar *x, const Scalar *y) {
#pragma clang fp reassociate(on)
  Scalar sum = 0;
  for (long i = 0; i < count; i++)
    sum += x[i] * y[i];
  return sum;
}

static NOINLINE void add_product(Scalar alpha, View a, View b, View c) {
  if (c.down != 1 && c.across == 1 && c.columns > 1)
    return add_product(alpha, turned(b), turned(a), turned(c));
#if !IS_COMPLEX
  if (c.down == 1 && c.rows >= SMALLEST_TILED && c.columns >= 4 && a.columns >= 4)
    return add_by_tiles(alpha, a, b, c);
#endif
  for (long j = 0; j < c.columns; j++)
    if (a.across == 1 && b.down == 1 && a.columns > 1)
      for (long i = 0; i < c.rows; i++)
        *(Scalar *)element(c, i, j) +=
            alpha * sum_of_products(a.columns, (Scalar *)element(a, i, 0), (Scalar *)element(b, 0, j));
    else
      for (long p = 0; p < a.columns; p++)
        add_multiple(c.rows, alpha * get(b, p, j), (Scalar *)element(a, 0, p), a.down, (Scalar *)element(c, 0, j),
                     c.down);
}

/* Multiplies by a triangle or solves with it, by halves, so that most of the work is in products. */
static NOINLINE void apply_by_halves(const Order *order, _Bool is_upper, View a, View b) {
  const _Bool solves = order->operation == TRSM;
  if (a.rows == 1) {
    const Scalar factor = order->is_unit ? 1 : solves ? 1 / get(a, 0, 0) : get(a, 0, 0);
    SCALAR_LOOP for (long j = 0; j < b.columns; j++) * (Scalar *)element(b, 0, j) *= factor;
    return;
  }
  /* The first half is the one that does not depend on the other. */
  const long half = a.rows / 2, starts[] = {is_upper ? a.rows - half : 0, is_upper ? 0 : half};
  const long sizes[] = {half, a.rows - half};
  _Pragma("nounroll") for (int step = 0; step < 2; step++) {
    const int own = solves ? step : 1 - step;
    if (step == 1)
      add_product(solves ? -1 : 1, part_of(a, starts[1], starts[0], sizes[1], sizes[0]),
                  part_of(b, starts[0], 0, sizes[0], b.columns), part_of(b, starts[1], 0, sizes[1], b.columns));
    apply_by_halves(order, is_upper, part_of(a, starts[own], starts[own], sizes[own], sizes[own]),
                    part_of(b, starts[own], 0, sizes[own], b.columns));
  }
}

static View ordered_matrix(Scalar *at, _Bool turns, long rows, long columns, long lead) {
  return (View){at, rows, columns, turns ? lead : 1, turns ? 1 : lead, .part = WHOLE};
}

static View ordered_vector(Scalar *at, long length, long step) {
  return (View){at + (step < 0 ? (1 - length) * step : 0), length, 1, step, 0, .part = WHOLE};
}

void OWN(through_kernels)(Order *o) {
  const enum Operation operation = o->operation;
  if (operation == TRMM || operation == TRSM) {
    const long size = o->is_right ? o->n : o->m;
    const _Bool turns = o->turns_a != o->is_right;
    const View b = ordered_matrix(o->b, o->is_right, size, o->is_right ? o->m : o->n, o->ldb);
    apply_by_halves(o, o->is_upper != turns, ordered_matrix(o->a, turns, size, size, o->lda), b);
    if (o->alpha != 1)
      scale(o->alpha, b);
    return;
  }
  const View a = operation == DOT                        ? turned(ordered_vector(o->a, o->k, o->lda))
                 : operation == AXPY || operation == GER ? ordered_vector(o->a, o->m, o->lda)
                                                         : ordered_matrix(o->a, o->turns_a, o->m, o->k, o->lda);
  const View b = operation == AXPY   ? in_columns((Scalar[]){1}, 1, 1)
                 : operation == GER  ? turned(ordered_vector(o->b, o->n, o->ldb))
                 : operation == GEMM ? ordered_matrix(o->b, o->turns_b, o->k, o->n, o->ldb)
                                     : ordered_vector(o->b, o->k, o->ldb);
  add_product(o->alpha, a, b,
              o->n == 1 && operation != GEMM ? ordered_vector(o->c, o->m, o->ldc)
                                             : ordered_matrix(o->c, 0, o->m, o->n, o->ldc));
}

#if !IS_COMPLEX
#define OPERAND(real) real *, long, long, long, long
typedef void Update(long, long, long, const Real *, OPERAND(const Real), OPERAND(const Real), const Real *,
                    OPERAND(Real));

/* For a library that only has a product of matrices, in the `STRIDED` spelling. */
void OWN(through_update)(Order *o, Update *update) {
  if (o->operation != GEMM)
    return OWN(through_kernels)(o);
  const View a = ordered_matrix(o->a, o->turns_a, o->m, o->k, o->lda),
             b = ordered_matrix(o->b, o->turns_b, o->k, o->n, o->ldb);
  update(o->m, o->n, o->k, &o->alpha, a.at, a.down, a.across, WHOLE, ZEROS, b.at, b.down, b.across, WHOLE, ZEROS,
         &(Real){1}, o->c, 1, o->ldc, WHOLE, ZEROS);
}

/* The product of whole matrices that the models of decompositions call. */
void OWN(strided_product)(long m, long n, long k, const Real *alpha, Real *a, long a_down, long a_across,
                          UNUSED long a_part, UNUSED long a_rest, Real *b, long b_down, long b_across,
                          UNUSED long b_part, UNUSED long b_rest, Real *c, long c_down, long c_across,
                          UNUSED long c_part, UNUSED long c_rest) {
  add_product(*alpha, (View){a, m, k, a_down, a_across, .part = WHOLE},
              (View){b, k, n, b_down, b_across, .part = WHOLE}, (View){c, m, n, c_down, c_across, .part = WHOLE});
}
#else
/* For a library that only has a Fourier transform. */
void OWN(through_transform)(Order *o, void (*transform)(long, long, long, Scalar *)) {
  transform(o->m, o->n, o->turns_a, o->c);
}
#endif
