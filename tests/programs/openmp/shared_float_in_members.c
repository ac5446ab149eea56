// All threads read one float in halves, through the members of a struct.
// flags: -fopenmp -fno-strict-aliasing
// expect-abort: shared_float_in_members.c:11
double __enzyme_autodiff(void *, ...);

struct Halves {
  unsigned low, high;
};

static __attribute__((noinline)) void copy(struct Halves *to, const struct Halves *from) {
  to->low = from->low, to->high = from->high;
}

static double spread(double x, int count) {
  double from[8], to[8];
  for (int i = 0; i < count; i++) from[i] = x * i;
#pragma omp parallel for
  for (int i = 0; i < count; i++) copy((void *)&to[i], (void *)&from[1]);
  return to[count - 1];
}

int main(int count, char **arguments) { return __enzyme_autodiff((void *)spread, 2.0, count + 2) != 1; }
