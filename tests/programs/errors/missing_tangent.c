// In forward mode a floating argument needs a tangent after it.
// expect-error: missing_tangent.c:7
double __enzyme_fwddiff(void *, ...);

static double square(double x) { return x * x; }

int main(void) { return __enzyme_fwddiff((void *)square, 1.0) > 0; }
