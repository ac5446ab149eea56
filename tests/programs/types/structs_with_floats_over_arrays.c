// Structs that have floats or pointers of their own are laid over arrays, and so look like real records.
// flags: -fno-strict-aliasing
#include <stdint.h>
#include <stdlib.h>
#include "gradient_check.h"

struct AfterFloats {
  double first[2];
  uint32_t low, high;
};

struct AfterPointer {
  void *pointer;
  uint32_t low, high;
};

struct Singles {
  float first, second;
  uint32_t low, high;
};

struct Halves {
  uint32_t low, high;
};

static volatile int gap = 16;

static NOINLINE double squares(const double *values, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += (i + 1) * values[i] * values[i];
  return sum;
}

static NOINLINE double *scaled(double *to, const double *x, int n) {
  for (int i = 0; i < n; i++) to[i] = x[i] * x[1];
  return to;
}

#define COPY_HALVES(type, to, from) \
  (((type *)(to))->low = ((type *)(from))->low, ((type *)(to))->high = ((type *)(from))->high)

static double after_floats(double *x, int n) {
  double *values = scaled(malloc(n * sizeof *x), x, n);
  COPY_HALVES(struct AfterFloats, values, values + 4);
  const double sum = squares(((struct AfterFloats *)values)->first, n / 4) + squares(values, n);
  free(values);
  return sum;
}
CHECK_GRADIENT(after_floats)

static double in_the_callers_array(double *x, int n) {
  COPY_HALVES(struct AfterFloats, x + 1, x + 4);
  return squares(x, n);
}
CHECK_GRADIENT(in_the_callers_array)

static double in_an_arena(double *x, int n) {
  char *arena = malloc(256);
  double *values = scaled((double *)(arena + gap), x, n);
  COPY_HALVES(struct AfterFloats, values, values + 4);
  const double sum = squares(values, n);
  free(arena);
  return sum;
}
CHECK_GRADIENT(in_an_arena)

static double over_declared_integers(double *x, int n) {
  struct {
    double first[2];
    struct Halves rest[6];
  } *record = malloc(sizeof *record);
  double *values = scaled((double *)record, x, n);
  COPY_HALVES(struct Halves, &record->rest[0], &record->rest[3]);
  const double sum = squares(values, n);
  free(record);
  return sum;
}
CHECK_GRADIENT(over_declared_integers)

static double assigned_with_a_pointer(double *x, int n) {
  double values[INPUT_COUNT];
  scaled(values, x, n);
  *(struct AfterPointer *)values = *(struct AfterPointer *)(values + 4);
  return squares(values, n);
}
CHECK_GRADIENT(assigned_with_a_pointer)

static double assigned_with_other_floats(double *x, int n) {
  double values[INPUT_COUNT];
  scaled(values, x, n);
  *(struct Singles *)values = *(struct Singles *)(values + 4);
  return squares(values, 4);
}
CHECK_GRADIENT(assigned_with_other_floats)

static double below_the_pointer(void *block, int n) {
  const double *end = (double *)block + INPUT_COUNT;
  double sum = 0;
  COPY_HALVES(struct Halves, (double *)block + 1, (double *)block + 4);
  for (int i = 0; i < n; i++) sum += (i + 1) * end[i * 3 % n - n] * end[i - n];
  return sum;
}

int main(void) {
  double x[INPUT_COUNT] = {1, 2, 3, 4, 5, 6, 7, 8}, gradient[INPUT_COUNT] = {0};
  __enzyme_autodiff((void *)below_the_pointer, enzyme_dup, (void *)x, (void *)gradient, enzyme_const, check_input_count);
  // The second input is overwritten by the fifth, which then stands in the terms 2, 4 and 5.
  CHECK(gradient[1] == 0);
  CHECK_CLOSE(gradient[4], 2 * 4 + 4 * 4 + 5 * 2 * 5, 1e-12);
}
