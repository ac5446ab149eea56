// A pointer is given for a floating parameter.
// expect-error: pointer_for_a_number.c:9
double __enzyme_autodiff(void *, ...);

static double square(double x) { return x * x; }

int main(void) {
  double x = 1;
  return __enzyme_autodiff((void *)square, &x) > 0;
}
