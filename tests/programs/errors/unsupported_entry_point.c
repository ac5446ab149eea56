// An entry point that is not offered is refused by name, and not left to the linker.
// expect-error: __enzyme_error_estimate
double __enzyme_error_estimate(void *, ...);

static double square(double x) { return x * x; }

int main(void) { return __enzyme_error_estimate((void *)square, 1.0, 0.0) > 0; }
