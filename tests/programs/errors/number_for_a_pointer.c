// A number stands where the shadow of a pointer belongs.
// expect-error: number_for_a_pointer.c:9
double __enzyme_autodiff(void *, ...);

static double scaled(const double *x, double factor) { return *x * factor; }

int main(void) {
  double x = 1;
  return __enzyme_autodiff((void *)scaled, &x, 2.0, 3.0) > 0;
}
