// A struct of integers is laid over floats in all kinds of memory, however the loops reach them.
// flags: -fno-strict-aliasing
#include <stdint.h>
#include <stdlib.h>
#include "gradient_check.h"

struct Halves {
  uint32_t low, high;
};

struct Pair {
  uint32_t low, high;
  double next;
};

struct Series {
  int count;
  double values[INPUT_COUNT];
};

static volatile int one = 1;

static NOINLINE void copy(void *to, const void *from) {
  ((struct Halves *)to)->low = ((const struct Halves *)from)->low;
  ((struct Halves *)to)->high = ((const struct Halves *)from)->high;
}

static NOINLINE void clear(struct Halves *halves) { halves->low = halves->high = 0; }

static NOINLINE void negate(struct Halves *halves) { halves->high ^= 1u << 31; }

static void fill(double *values, const double *x, int n, int stride) {
  for (int i = 0; i < n; i++) values[i * stride] = x[i] * x[1];
}

static double weigh(const double *values, const double *x, int n, int stride) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += values[i * stride] * x[i];
  return sum;
}

static double a_member_on_the_heap(double *x, int n) {
  struct Series *series = malloc(sizeof *series);
  series->count = n;
  fill(series->values, x, series->count, 1);
  copy(&series->values[0], &series->values[3]);
  clear((struct Halves *)&series->values[5]);
  negate((struct Halves *)&series->values[6]);
  const double sum = weigh(series->values, x, series->count, 1);
  free(series);
  return sum;
}
CHECK_GRADIENT(a_member_on_the_heap)

static double arbitrary_indices(double *x, int n) {
  double *values = malloc(n * sizeof *values);
  fill(values, x, n, one);
  copy(&values[2], &values[4]);
  const double sum = weigh(values, x, n, one);
  free(values);
  return sum;
}
CHECK_GRADIENT(arbitrary_indices)

static double every_other_element(double *x, int n) {
  for (int i = 2; i < n; i += 2) copy(&x[i - 2], &x[i]);
  return weigh(x, x, n, 1);
}
CHECK_GRADIENT(every_other_element)

static double ghost_cells(double *x, int n) {
  double *block = malloc(n * sizeof *block), *middle = block + 4, sum = 0;
  for (int i = -4 * one; i < n - 4; i++) middle[i] = x[i + 4] * x[1];
  copy(&block[0], &block[2]);
  for (int i = -4 * one; i < n - 4; i++) sum += middle[i] * x[i + 4];
  free(block);
  return sum;
}
CHECK_GRADIENT(ghost_cells)

static double an_arena(double *x, int n) {
  char *arena = malloc(4 * sizeof(struct Series));
  struct Series *series = (struct Series *)(arena + 8 * one);
  double *values = (double *)(arena + sizeof *series + n * one);
  series->count = n;
  fill(values, x, series->count, 1);
  copy(&values[1], &values[6]);
  const double sum = weigh(values, x, series->count, 1);
  free(arena);
  return sum;
}
CHECK_GRADIENT(an_arena)

static NOINLINE void copy_pair(struct Pair *to, const struct Pair *from) {
  to->low = from->low;
  to->high = from->high;
  to->next = from->next;
}

static double a_struct_with_a_float_over_a_member(double *x, int n) {
  struct Series *series = malloc(sizeof *series);
  series->count = n;
  fill(series->values, x, series->count, 1);
  copy_pair((struct Pair *)series->values + one, (struct Pair *)series->values + 3 * one);
  const double sum = weigh(series->values, x, series->count, 1);
  free(series);
  return sum;
}
CHECK_GRADIENT(a_struct_with_a_float_over_a_member)

int main(void) { return 0; }
