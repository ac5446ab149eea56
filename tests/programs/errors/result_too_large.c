// The result type has more fields than there are gradients.
// expect-error: result_too_large.c:8
typedef struct { double x, y, z; } Gradient;
Gradient __enzyme_autodiff(void *, ...);

static double product(double x, double y) { return x * y; }

int main(void) { return __enzyme_autodiff((void *)product, 1.0, 2.0).z > 0; }
