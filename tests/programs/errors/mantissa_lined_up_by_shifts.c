// The last shift is that of a generator of random floats, but these bits are a mantissa.
// flags: -fno-strict-aliasing
// expect-abort: mantissa_lined_up_by_shifts.c:11
double __enzyme_autodiff(void *, ...);

struct Word {
  unsigned long bits;
};

static __attribute__((noinline)) void add_fractions(struct Word *to, const struct Word *from) {
  const unsigned long sum = (to->bits << 12) + (from->bits << 12);
  const unsigned long one = 0x3ff0000000000000;
  to->bits = sum >> 12 | one;
}

static double fractions(double x, int count) {
  double powers[8];
  for (int i = 0; i < count; i++) powers[i] = i ? powers[i - 1] * x : x;
  add_fractions((struct Word *)&powers[0], (struct Word *)&powers[1]);
  return powers[count / 8];
}

int main(int count, char **arguments) { return __enzyme_autodiff((void *)fractions, 1.1, count + 2) > 0; }
