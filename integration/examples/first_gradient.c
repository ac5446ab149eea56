#include <stdio.h>

double __enzyme_autodiff(void *, ...);

double f(double x) { return x * x * x + 2 * x; }

int main(void) { printf("f(3) = %g, f'(3) = %g\n", f(3), __enzyme_autodiff((void *)f, 3.0)); }
