// Forward mode returns no gradients of inputs.
// expect-error: out_in_forward_mode.c:8
extern int enzyme_out;
double __enzyme_fwddiff(void *, ...);

static double square(double x) { return x * x; }

int main(void) { return __enzyme_fwddiff((void *)square, enzyme_out, 1.0) > 0; }
