// A struct is laid over an array within another struct on the heap, to double a float by its exponent.
// flags: -fno-strict-aliasing
// expect-abort: arithmetic_on_a_member_over_a_member.c:17
#include <stdlib.h>

double __enzyme_autodiff(void *, ...);

struct Halves {
  unsigned low, high;
};

struct Powers {
  int count;
  double values[8];
};

static __attribute__((noinline)) void twice(struct Halves *halves) { halves->high += 1 << 20; }

static double first_power(double x, int count) {
  struct Powers *powers = malloc(sizeof *powers);
  powers->count = count;
  for (int i = 0; i < count; i++) powers->values[i] = i ? powers->values[i - 1] * x : x;
  twice((struct Halves *)powers->values);
  const double power = powers->values[count / 8];
  free(powers);
  return power;
}

int main(int count, char **arguments) { return __enzyme_autodiff((void *)first_power, 2.0, count + 2) > 0; }
