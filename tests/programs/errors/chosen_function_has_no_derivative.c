// Of the functions that a pointer may lead to, one cannot be differentiated. The program stops if it is taken.
// expect-abort: chosen_function_has_no_derivative.c:7
double __enzyme_autodiff(void *, ...);

static double square(double x) { return x * x; }
static double opaque(double x) {
  __asm__("fsqrt" : "+t"(x));
  return x;
}
double (*table[])(double) = {square, opaque};
static double through(double x, int which) { return table[which](x); }

int main(int one, char **words) { return __enzyme_autodiff((void *)through, 3.0, one) > 0; }
