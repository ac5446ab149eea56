// The general arm of this shortcut divides by zero, so the path taken stands.
// flags: --enzyme-check
// expect-abort: check_names_a_tie.c:8:45: note: this comparison is a tie
#include <math.h>

double __enzyme_autodiff(void *, ...);

static double relative(double x) { return x == 0 ? 1 : expm1(x) / x; }

int main(void) { __enzyme_autodiff((void *)relative, 0.0); }
