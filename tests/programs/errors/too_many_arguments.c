// One argument more than the function takes.
// expect-error: too_many_arguments.c:7
double __enzyme_autodiff(void *, ...);

static double square(double x) { return x * x; }

int main(void) { return __enzyme_autodiff((void *)square, 1.0, 2.0) > 0; }
