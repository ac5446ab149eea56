// A struct is laid over the first float of an array, to double it by its exponent.
// flags: -fno-strict-aliasing
// expect-abort: arithmetic_on_a_member_over_an_array.c:10
double __enzyme_fwddiff(void *, ...);

struct Halves {
  unsigned low, high;
};

static __attribute__((noinline)) void twice(struct Halves *halves) { halves->high += 1 << 20; }

static double first_power(double x, int count) {
  double powers[8];
  for (int i = 0; i < count; i++) powers[i] = i ? powers[i - 1] * x : x;
  twice((struct Halves *)powers);
  return powers[count / 8];
}

int main(int count, char **arguments) { return __enzyme_fwddiff((void *)first_power, 2.0, 1.0, count + 2) > 0; }
