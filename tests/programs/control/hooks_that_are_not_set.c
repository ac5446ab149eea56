// A call that is never made needs no derivative.
#include "gradient_check.h"

double (*hook)(double);
__attribute__((weak)) double absent(double);

static double with_hook(double *x, int n) { return hook ? hook(*x) : x[0] * x[n - 1]; }
CHECK_GRADIENT(with_hook)

static double with_weak_function(double *x, int n) { return absent ? absent(*x) : x[1] * x[n - 1]; }
CHECK_GRADIENT(with_weak_function)

int main(void) {}
