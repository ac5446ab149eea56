// An attribute of Enzyme's that we do not know could change the derivative.
// flags: -w
// expect-error: unknown attribute 'enzyme_elementwise_read'
double __enzyme_autodiff(void *, ...);

__attribute__((noinline, enzyme_elementwise_read)) static double square(double x) { return x * x; }

int main(void) { return __enzyme_autodiff((void *)square, 3.0) != 6; }
