// The result is used, and its type cannot hold a gradient.
// expect-error: result_is_an_integer.c:7
int __enzyme_autodiff(void *, ...);

static double square(double x) { return x * x; }

int main(void) { return __enzyme_autodiff((void *)square, 1.0); }
