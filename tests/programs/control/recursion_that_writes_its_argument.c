// Each level reads a value, changes it under another name, and passes the same pointer on. At -O3,
// LLVM 22's argument promotion would give every level of the derivative the first level's value.
// levels: -O0 -O3
#include "check.h"

double __enzyme_fwddiff(void *, ...);
double __enzyme_autodiff(void *, ...);

static double descend(double *to, const double *from, int depth) {
  const double value = from[1];
  to[1] = value * value;
  return depth ? value + 0.5 * descend(to, from, depth - 1) : value;
}

static double sum_of_squares(double x, int depth, int shift) {
  double cells[4] = {0, x, 0, 0};
  return descend(cells + shift, cells, depth);
}

int main(void) {
  volatile int depth = 3, shift = 0;
  // x + x^2 / 2 + x^4 / 4 + x^8 / 8
  const double want = 1 + 2 + 8 + 128;
  CHECK_CLOSE(__enzyme_fwddiff((void *)sum_of_squares, 2.0, 1.0, depth, shift), want, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)sum_of_squares, 2.0, depth, shift), want, 1e-14);
  return 0;
}
