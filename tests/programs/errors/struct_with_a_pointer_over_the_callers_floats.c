// The caller's seeds lie where the assigned struct has a pointer.
// flags: -fno-strict-aliasing
// expect-error: struct_with_a_pointer_over_the_callers_floats.c:13
void __enzyme_autodiff(void *, ...);

struct Link {
  void *pointer;
  long tag;
};

static double squares(double *x, int n) {
  double sum = 0;
  *(struct Link *)x = *(struct Link *)(x + 2);
  for (int i = 0; i < n; i++) sum += x[i] * x[i];
  return sum;
}

void gradient(double *x, double *shadow, int n) { __enzyme_autodiff((void *)squares, x, shadow, n); }
