// Structs of integers and pointers are laid over floats, by casts that break the aliasing rules.
// flags: -fno-strict-aliasing
#include "gradient_check.h"

struct Halves {
  unsigned low, high;
};

static NOINLINE void twice(struct Halves *halves) { halves->high += 1 << 20; }

static double exponent_in_an_array(double *x, int n) {
  double powers[8];
  for (int i = 0; i < n; i++) powers[i] = i ? powers[i - 1] * x[i] : x[0];
  twice((struct Halves *)&powers[n - 6]);
  return powers[2] * powers[n - 1];
}
CHECK_GRADIENT(exponent_in_an_array)

static double exponent_in_a_member(double *x, int n) {
  struct {
    int count;
    double values[8];
  } *powers = malloc(sizeof *powers);
  powers->count = n;
  for (int i = 0; i < n; i++) powers->values[i] = i ? powers->values[i - 1] * x[i] : x[0];
  twice((struct Halves *)powers->values);
  const double product = powers->values[0] * powers->values[powers->count - 1];
  free(powers);
  return product;
}
CHECK_GRADIENT(exponent_in_a_member)

struct Link {
  void *pointer;
  long tag;
};

static double link_over_the_callers_floats(double *x, int n) {
  double sum = 0;
  *(struct Link *)x = *(struct Link *)(x + 2);
  for (int i = 0; i < n; i++) sum += x[i] * x[i] * i;
  return sum;
}
CHECK_GRADIENT(link_over_the_callers_floats)

int main(void) { return 0; }
