/* Calls each routine with every combination of its options, and compares both modes with central differences.
 * The includer defines `Real`, `LETTER` and `TOLERANCE`, and for the Fortran names `BY_REFERENCE`. */
#include "check.h"
#include <math.h>
#include <string.h>

extern int enzyme_const;
void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);

#define PASTE(one, other) one##other
#define JOIN(one, other) PASTE(one, other)

enum { LEAD = 5, SIZE = LEAD * LEAD };

typedef struct {
  Real alpha, beta, result, a[SIZE], b[SIZE], c[SIZE];
} Numbers;
enum { COUNT = sizeof(Numbers) / sizeof(Real) };

typedef struct {
  int layout, side, part, turn_a, turn_b, diagonal, m, n, k, step_x, step_y, is_aliased, pivots[LEAD];
} Options;

#ifdef BY_REFERENCE
#define BLAS(name, ...) JOIN(LETTER, name##_)(__VA_ARGS__)
#define BLAS_ON_MATRICES BLAS
#define LAPACK(name, ...) BLAS(name, __VA_ARGS__, &(int){0})
#define NUMBER(value) &(value)
#define INTEGER(value) &(int){value}
#define OPTION(letters, first, value) &letters[o->value]
#define LETTER_OF OPTION
#define RETURNING(name) Real JOIN(LETTER, name##_)();
#define VOID(name) void JOIN(LETTER, name##_)();
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
RETURNING(dot) RETURNING(nrm2) RETURNING(asum) VOID(axpy) VOID(scal) VOID(copy) VOID(gemv) VOID(ger) VOID(symv)
VOID(trmv) VOID(trsv) VOID(gemm) VOID(symm) VOID(syrk) VOID(trmm) VOID(trsm) VOID(potrf) VOID(potrs) VOID(getrf)
VOID(getrs) VOID(gesv)
enum { LAYOUTS = 1 };
#else
#include <cblas.h>
#include <lapacke.h>
#define BLAS(name, ...) JOIN(cblas_, JOIN(LETTER, name))(__VA_ARGS__)
#define BLAS_ON_MATRICES(name, ...) BLAS(name, CblasColMajor - o->layout, __VA_ARGS__)
#define LAPACK(name, ...) JOIN(LAPACKE_, JOIN(LETTER, name))(CblasColMajor - o->layout, __VA_ARGS__)
#define NUMBER(value) value
#define INTEGER(value) value
#define OPTION(letters, first, value) first + o->value
#define LETTER_OF(letters, first, value) letters[o->value]
enum { LAYOUTS = 2 };
#endif

#define SIDE OPTION("LR", CblasLeft, side)
#define PART OPTION("Ul", CblasUpper, part)
#define TURN_A OPTION("NtC", CblasNoTrans, turn_a)
#define TURN_B OPTION("nT", CblasNoTrans, turn_b)
#define DIAGONAL OPTION("NU", CblasNonUnit, diagonal)
#define M INTEGER(o->m)
#define N INTEGER(o->n)
#define K INTEGER(o->k)
#define ALPHA NUMBER(x->alpha)
#define BETA NUMBER(x->beta)
#define A x->a, INTEGER(LEAD)
#define B o->is_aliased ? x->a : x->b, INTEGER(LEAD)
#define C x->c, INTEGER(LEAD)
#define X o->is_aliased ? x->a : x->b, INTEGER(o->step_x)
#define Y x->a, INTEGER(o->step_y)
#define Z x->c, INTEGER(o->step_y)

/* Each with the options that matter to it. */
#define ROUTINES(ROW)                                                                                     \
  ROW(dot, "xya", x->result = BLAS(dot, N, X, Y))                                                         \
  ROW(nrm2, "x", x->result = BLAS(nrm2, N, X))                                                            \
  ROW(asum, "x", x->result = BLAS(asum, N, X))                                                            \
  ROW(axpy, "xyw", BLAS(axpy, N, ALPHA, X, Z))                                                            \
  ROW(scal, "yw", BLAS(scal, N, ALPHA, Z))                                                                \
  ROW(copy, "xy", BLAS(copy, N, X, Z))                                                                    \
  ROW(gemv, "lAxyaw", BLAS_ON_MATRICES(gemv, TURN_A, M, N, ALPHA, A, X, BETA, Z))                         \
  ROW(ger, "lxyaw", BLAS_ON_MATRICES(ger, M, N, ALPHA, X, Y, C))                                          \
  ROW(symv, "lpxyaw", BLAS_ON_MATRICES(symv, PART, N, ALPHA, A, X, BETA, Z))                              \
  ROW(trmv, "lpAdy", BLAS_ON_MATRICES(trmv, PART, TURN_A, DIAGONAL, N, A, Z))                             \
  ROW(trsv, "lpAdy", BLAS_ON_MATRICES(trsv, PART, TURN_A, DIAGONAL, N, A, Z))                             \
  ROW(gemm, "lABaw", BLAS_ON_MATRICES(gemm, TURN_A, TURN_B, M, N, K, ALPHA, A, B, BETA, C))               \
  ROW(symm, "lspaw", BLAS_ON_MATRICES(symm, SIDE, PART, M, N, ALPHA, A, B, BETA, C))                      \
  ROW(syrk, "lpAw", BLAS_ON_MATRICES(syrk, PART, TURN_A, N, K, ALPHA, A, BETA, C))                        \
  ROW(trmm, "lspAdw", BLAS_ON_MATRICES(trmm, SIDE, PART, TURN_A, DIAGONAL, M, N, ALPHA, A, C))            \
  ROW(trsm, "lspAdw", BLAS_ON_MATRICES(trsm, SIDE, PART, TURN_A, DIAGONAL, M, N, ALPHA, A, C))            \
  ROW(potrf, "lp", LAPACK(potrf, LETTER_OF("Ul", 0, part), N, A))                                         \
  ROW(potrs, "lp", LAPACK(potrs, LETTER_OF("Ul", 0, part), N, K, A, C))                                   \
  ROW(getrf, "l", LAPACK(getrf, M, N, B, o->pivots))                                                      \
  ROW(getrs, "lA", LAPACK(getrs, LETTER_OF("NtC", 0, turn_a), N, K, A, o->pivots, C))                     \
  ROW(gesv, "l", LAPACK(gesv, N, M, B, o->pivots, C))

typedef void Routine(Numbers *, Options *), Derivative(Numbers *, Numbers *, Options *);

/* The inputs are overwritten afterwards, so the reverse sweep needs copies. */
#define DEFINE(name, options, call)                                                                       \
  static void name##_and_more(Numbers *x, Options *o) {                                                   \
    call;                                                                                                 \
    for (int i = 0; i < SIZE; i++)                                                                        \
      x->a[i] *= 0.5, x->b[i] *= -1, x->c[i] *= 0.75;                                                     \
  }                                                                                                       \
  static void name##_tangent(Numbers *x, Numbers *shadow, Options *o) {                                   \
    __enzyme_fwddiff((void *)name##_and_more, x, shadow, enzyme_const, o);                                \
  }                                                                                                       \
  static void name##_gradient(Numbers *x, Numbers *shadow, Options *o) {                                  \
    __enzyme_autodiff((void *)name##_and_more, x, shadow, enzyme_const, o);                               \
  }
ROUTINES(DEFINE)

static void fill(Numbers *numbers, double phase) {
  for (int i = 0; i < COUNT; i++)
    ((Real *)numbers)[i] = copysign(0.2 + 0.6 * fabs(sin(i * i + phase)), sin(3.0 * i + phase));
}

static double inner_product(const Numbers *one, const Numbers *other) {
  double sum = 0;
  for (int i = 0; i < COUNT; i++)
    sum += (double)((const Real *)one)[i] * ((const Real *)other)[i];
  return sum;
}

static void check_once(const char *name, Routine *f, Derivative *tangent, Derivative *gradient, Options options,
                       int weights) {
  const double step = sizeof(Real) == 4 ? 0x1p-8 : 0x1p-18;
  Numbers start, direction, seed, ends[2];
  fill(&start, 1), fill(&direction, 2), fill(&seed, 3);
  /* `a` is positive definite, and `b` needs pivots. */
  for (int i = 0; i < LEAD; i++)
    start.a[i * (LEAD + 1)] = 4 + i, start.b[i < 4 ? i * LEAD + (i ^ 1) : SIZE - 1] = 3 + i;
  start.alpha = weights == 1 ? 0 : start.alpha, start.beta = weights == 2 ? 0 : start.beta;
  for (int side = 0; side < 2; side++) {
    for (int i = 0; i < COUNT; i++)
      ((Real *)&ends[side])[i] = ((Real *)&start)[i] + (2 * side - 1) * step * ((Real *)&direction)[i];
    f(&ends[side], &(Options[]){options}[0]);
  }
  const double want = (inner_product(&ends[1], &seed) - inner_product(&ends[0], &seed)) / (2 * step);
  Numbers x = start, shadow = direction;
  tangent(&x, &shadow, &(Options[]){options}[0]);
  check_close(inner_product(&shadow, &seed), want, TOLERANCE, name, "tangent", __LINE__);
  x = start, shadow = seed;
  gradient(&x, &shadow, &options);
  check_close(inner_product(&shadow, &direction), want, TOLERANCE, name, "gradient", __LINE__);
}

static int check_all(const char *name, const char *used, Routine *f, Derivative *tangent, Derivative *gradient) {
  static const int steps[] = {1, 2, -3}, shapes[][3] = {{3, 4, 2}, {4, 2, 3}, {1, 3, 1}, {3, 1, 4}, {1, 1, 2}, {2, 0, 3}, {2, 2, 0}};
  for (int number = 0;; number++) {
    int rest = number;
#define DIGIT(letter, base) ({ const int size = strchr(used, letter) ? base : 1, digit = rest % size; rest /= size; digit; })
    const int *shape = shapes[DIGIT(*used, 7)], weights = DIGIT('w', 3);
    Options options = {.m = shape[0], .n = shape[1], .k = shape[2], .pivots = {shape[1], shape[1], 3, 4}};
    options.layout = DIGIT('l', LAYOUTS), options.side = DIGIT('s', 2), options.part = DIGIT('p', 2);
    options.turn_a = DIGIT('A', 3), options.turn_b = DIGIT('B', 2), options.diagonal = DIGIT('d', 2);
    options.step_x = steps[DIGIT('x', 3)], options.step_y = steps[DIGIT('y', 3)], options.is_aliased = DIGIT('a', 2);
    if (rest)
      return number;
    check_once(name, f, tangent, gradient, options, weights);
  }
}

int main(void) {
  int combinations = 0;
#define CHECK_ALL(name, options, call) combinations += check_all(#name, options, name##_and_more, name##_tangent, name##_gradient);
  ROUTINES(CHECK_ALL)
  printf("%d combinations\n", combinations);
}
