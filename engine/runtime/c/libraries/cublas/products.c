/* The hooks of cuBLAS. `gemm`, `gemv` and `axpy` are each `C = alpha A B + beta C`, and `dot` weighs one vector by
 * another. Adjoints stay on the device. A hook does all its work before the call, once the device is idle. */

#include "base/names.h"
#include "base/real.h"
#include "gpu/memory.h"
#include "libraries/cublas/matrices.h"
#include "libraries/hooks.h"
#include "tape/steps.h"

#include <stddef.h>

#define OF_CUBLAS(name) JOIN(PUBLIC(), JOIN(LETTER, cublas_##name))

/* A constant has no shadow. */
typedef struct {
  Matrix value, shadow;
  _Bool is_intact, is_copy;
} Array;

typedef struct {
  Real value, *shadow;
} Number;

typedef struct {
  Array a, b, c;
  Number alpha, beta;
} Product;

/* A number may be on the host or on the device. */
static Real read_number(const Real *place) {
  Real number = 0;
  PUBLIC(gpu_copy)(&number, place, place ? sizeof number : 0);
  return number;
}

static void write_number(Real *place, Real number) { PUBLIC(gpu_copy)(place, &number, sizeof number); }

static Number number(const Argument *it) { return (Number){read_number(it->pointer), it->shadow}; }

/* The stride is the next argument. */
static Array array(const Argument *it, int rows, int columns, int operation) {
  const Matrix value = {it->pointer, rows, columns, it[1].word, operation != 0};
  Matrix shadow = value;
  shadow.data = it->shadow;
  return (Array){value, shadow, it->is_intact, 0};
}

static void keep(Array *it, _Bool is_needed) {
  if ((it->is_copy = is_needed && it->value.data && !it->is_intact))
    it->value = new_product(it->value, NULL);
}

static void end_step(const Product *it) {
  await_device();
  for (const Array *array = &it->a; array <= &it->c; array++)
    if (array->is_copy)
      PUBLIC(gpu_free_device)(array->value.data);
}

static const Matrix *right_factor(const Product *it) { return it->b.value.data ? &it->b.value : NULL; }

static void push_forward(const Product *it) {
  const Matrix tangent = it->c.shadow;
  multiply_add(read_number(it->beta.shadow), it->c.value, NULL, it->beta.value, tangent);
  if (it->alpha.shadow)
    multiply_add(read_number(it->alpha.shadow), it->a.value, right_factor(it), 1, tangent);
  if (it->a.shadow.data)
    multiply_add(it->alpha.value, it->a.shadow, right_factor(it), 1, tangent);
  if (it->b.shadow.data)
    multiply_add(it->alpha.value, it->a.value, &it->b.shadow, 1, tangent);
  end_step(it);
}

static void OF_CUBLAS(reverse_product)(UNUSED Context *context, void *step) {
  const Product *it = step;
  const Matrix adjoint = it->c.shadow, right = transposed(it->b.value);
  await_device();
  if (it->alpha.shadow)
    write_number(it->alpha.shadow, read_number(it->alpha.shadow) + weigh(adjoint, it->a.value, right_factor(it)));
  if (it->beta.shadow)
    write_number(it->beta.shadow, read_number(it->beta.shadow) + weigh(adjoint, it->c.value, NULL));
  if (it->a.shadow.data)
    multiply_add(it->alpha.value, adjoint, right.data ? &right : NULL, 1, it->a.shadow);
  if (it->b.shadow.data)
    multiply_add(it->alpha.value, transposed(it->a.value), &adjoint, 1, it->b.shadow);
  if (it->beta.value != 1)
    multiply_add(0, adjoint, NULL, it->beta.value, adjoint);
  end_step(it);
}

/* Returns whether the hook has work. `letters` has a `v` for each vector, and an `x` for other floats. The last is the
 * result. */
static _Bool begin(HOOK, const char *letters) {
  (void)spelling;
  if (phase & REVERSE)
    PUBLIC(begin_steps)(context);
  const Argument *result = NULL;
  for (const Argument *it = arguments; *letters && !(phase & AFTER); it++, letters++) {
    if (*letters == '.')
      continue;
    if ((result = it)->tagged_lane)
      PUBLIC(stop_hook)(message, "its memory is tagged, which a GPU's cannot be; give it one type and a shadow");
    if (*letters == 'v' && (int)it[1].word <= 0)
      PUBLIC(stop_hook)(message, "the increment of a vector is not positive");
  }
  if (result && result->needs_shadow && !result->shadow)
    PUBLIC(stop_hook)(message, NO_SHADOW);
  await_device();
  return result && result->shadow;
}

static int follow(Context *context, intptr_t phase, Product it) {
  if (!(phase & REVERSE))
    return push_forward(&it), 0;
  it.c.is_intact = 0;
  keep(&it.a, it.alpha.shadow || it.b.shadow.data);
  keep(&it.b, it.alpha.shadow || it.a.shadow.data);
  keep(&it.c, it.beta.shadow);
  *(Product *)PUBLIC(add_step)(context, sizeof it, OF_CUBLAS(reverse_product)) = it;
  return await_device(), 0;
}

#define BEGIN(letters)                                                                                                 \
  const Argument *const it = arguments;                                                                                \
  if (!begin(context, phase, spelling, message, arguments, letters))                                                   \
  return 0

int OF_CUBLAS(gemm)(HOOK) {
  BEGIN("......xx.x.xx");
  const int m = it[3].word, n = it[4].word, k = it[5].word;
  return follow(context, phase,
                (Product){array(it + 7, m, k, it[1].word), array(it + 9, k, n, it[2].word), array(it + 12, m, n, 0),
                          number(it + 6), number(it + 11)});
}

/* The distance between the matrices of a batch follows the stride. */
static Array member(const Argument *it, int index, int rows, int columns, int operation) {
  Array first = array(it, rows, columns, operation);
  first.value.data += index * it[2].word;
  first.shadow.data = first.shadow.data ? first.shadow.data + index * it[2].word : NULL;
  return first;
}

int OF_CUBLAS(gemmStridedBatched)(HOOK) {
  BEGIN("......xx..x..xx");
  const int m = it[3].word, n = it[4].word, k = it[5].word;
  for (int index = 0; index < (int)it[17].word; index++)
    follow(context, phase,
           (Product){member(it + 7, index, m, k, it[1].word), member(it + 10, index, k, n, it[2].word),
                     member(it + 14, index, m, n, 0), number(it + 6), number(it + 13)});
  return 0;
}

int OF_CUBLAS(gemv)(HOOK) {
  BEGIN("....xx.v.xv");
  const int is_plain = !(int)it[1].word, outputs = it[is_plain ? 2 : 3].word, inputs = it[is_plain ? 3 : 2].word;
  /* Without inputs it does not even scale. */
  return !inputs ? 0
                 : follow(context, phase,
                          (Product){array(it + 7, 1, inputs, 0), array(it + 5, inputs, outputs, is_plain),
                                    array(it + 10, 1, outputs, 0), number(it + 4), number(it + 9)});
}

int OF_CUBLAS(axpy)(HOOK) {
  BEGIN("..xv.v");
  const int n = it[1].word;
  return n <= 0 ? 0
                : follow(context, phase,
                         (Product){.a = array(it + 3, 1, n, 0),
                                   .c = array(it + 5, 1, n, 0),
                                   .alpha = number(it + 2),
                                   .beta = {1, NULL}});
}

/* The shadow of `alpha` is that of the result. */
static void OF_CUBLAS(reverse_dot)(UNUSED Context *context, void *step) {
  const Product *it = step;
  const Real adjoint = read_number(it->alpha.shadow);
  write_number(it->alpha.shadow, 0);
  if (it->a.shadow.data)
    multiply_add(adjoint, it->b.value, NULL, 1, it->a.shadow);
  if (it->b.shadow.data)
    multiply_add(adjoint, it->a.value, NULL, 1, it->b.shadow);
  end_step(it);
}

int OF_CUBLAS(dot)(HOOK) {
  BEGIN("..v.v.x");
  const int n = (int)it[1].word > 0 ? it[1].word : 0;
  Product dot = {.a = array(it + 2, 1, n, 0), .b = array(it + 4, 1, n, 0), .alpha.shadow = it[6].shadow};
  if (phase & REVERSE) {
    keep(&dot.a, dot.b.shadow.data);
    keep(&dot.b, dot.a.shadow.data);
    *(Product *)PUBLIC(add_step)(context, sizeof dot, OF_CUBLAS(reverse_dot)) = dot;
  } else {
    write_number(dot.alpha.shadow, (dot.a.shadow.data ? weigh(dot.a.shadow, dot.b.value, NULL) : 0) +
                                       (dot.b.shadow.data ? weigh(dot.b.shadow, dot.a.value, NULL) : 0));
  }
  return await_device(), 0;
}
