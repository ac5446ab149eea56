// Which marker applies must be known while compiling.
// expect-error: marker_chosen_at_run_time.c:10
extern int enzyme_const, enzyme_out;
double __enzyme_autodiff(void *, ...);

static double product(double x, double y) { return x * y; }

int main(int count, char **words) {
  const int marker = count > 1 ? enzyme_const : enzyme_out;
  return __enzyme_autodiff((void *)product, marker, 1.0, 2.0) > 0;
}
