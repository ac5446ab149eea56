// enzyme_out is for values: the gradient of what a pointer leads to needs a shadow.
// expect-error: out_on_a_pointer.c:10
extern int enzyme_out;
double __enzyme_autodiff(void *, ...);

static double square(const double *x) { return *x * *x; }

int main(void) {
  double x = 1;
  return __enzyme_autodiff((void *)square, enzyme_out, &x) > 0;
}
