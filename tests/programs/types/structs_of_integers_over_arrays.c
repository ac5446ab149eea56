// Floats and pointers in arrays, copied through a struct of integers that is laid over them.
// flags: -fno-strict-aliasing
#include <stdint.h>
#include <stdlib.h>
#include "gradient_check.h"

struct Halves {
  uint32_t low, high;
};

struct Quarters {
  uint16_t first, second, third, fourth;
};

struct Word {
  uint64_t bits;
};

struct Mixed {
  uint32_t low, high;
  double next;
};

static NOINLINE void copy_halves(struct Halves *to, const struct Halves *from) {
  to->low = from->low;
  to->high = from->high;
}

static NOINLINE void copy_quarters(struct Quarters *to, const struct Quarters *from) {
  to->first = from->first;
  to->second = from->second;
  to->third = from->third;
  to->fourth = from->fourth;
}

static double a_float_in_halves(double *x, int n) {
  double from[INPUT_COUNT], to[INPUT_COUNT];
  for (int i = 0; i < n; i++) from[i] = x[i] * x[1];
  copy_halves((struct Halves *)&to[2], (struct Halves *)&from[2]);
  return to[n / 4] * x[0];
}
CHECK_GRADIENT(a_float_in_halves)

static double a_pointer_in_quarters(double *x, int n) {
  double *from[INPUT_COUNT], *to[INPUT_COUNT];
  for (int i = 0; i < n; i++) from[i] = x + i;
  copy_quarters((struct Quarters *)&to[2], (struct Quarters *)&from[2]);
  return *to[n / 4] * x[0];
}
CHECK_GRADIENT(a_pointer_in_quarters)

static double a_global_in_words(double *x, int n) {
  static double from[INPUT_COUNT], to[INPUT_COUNT];
  for (int i = 0; i < n; i++) from[i] = x[i] * x[1];
  ((struct Word *)&to[2])->bits = ((struct Word *)&from[2])->bits;
  return to[n / 4] * x[0];
}
CHECK_GRADIENT(a_global_in_words)

static NOINLINE void copy_mixed(struct Mixed *to, const struct Mixed *from) {
  to->low = from->low;
  to->high = from->high;
  to->next = from->next;
}

static double the_heap_through_a_struct_with_a_float(double *x, int n) {
  double *from = malloc(n * sizeof *from), *to = malloc(n * sizeof *to);
  for (int i = 0; i < n; i++) from[i] = x[i] * x[1];
  copy_mixed((struct Mixed *)&to[2], (struct Mixed *)&from[2]);
  const double product = to[n / 4] * to[n / 4 + 1];
  free(from);
  free(to);
  return product;
}
CHECK_GRADIENT(the_heap_through_a_struct_with_a_float)

int main(void) { return 0; }
