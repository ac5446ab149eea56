// All threads read one float in halves, through an array of integers.
// flags: -fopenmp -fno-strict-aliasing
// expect-error: shared_float_in_words.c:6
double __enzyme_autodiff(void *, ...);

static __attribute__((noinline)) void copy(unsigned *to, const unsigned *from) { to[0] = from[0], to[1] = from[1]; }

static double spread(double x, int count) {
  double from[8], to[8];
  for (int i = 0; i < count; i++) from[i] = x * i;
#pragma omp parallel for
  for (int i = 0; i < count; i++) copy((void *)&to[i], (void *)&from[1]);
  return to[count - 1];
}

int main(int count, char **arguments) { return __enzyme_autodiff((void *)spread, 2.0, count + 2) != 1; }
