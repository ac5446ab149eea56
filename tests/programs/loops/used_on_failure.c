// A value of a rewritten loop is used after it, but only on a way to abort().
#include "check.h"
#include <math.h>

void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
extern int enzyme_dup;

static double fused_sum(double *x, int n, int fails) {
  double sum = 0, term;
  int i = 0;
  do {
    term = sin(x[i]);
    sum += term * term;
  } while (++i < n);
  if (fails) {
    printf("%f\n", term);
    abort();
  }
  return sum;
}

static void maximum(double *x, int n, int fails, double *result) {
  double best = 0, square;
  int i = 0;
  do {
    square = x[i] * x[i];
    best = square > best ? square : best;
  } while (++i < n);
  if (fails) {
    *result = square;
    abort();
  }
  *result = best;
}

int main(int argc, char **argv) {
  double x[3] = {1, 3, 2}, dx[3] = {0}, direction[3] = {0, 1, 0}, result, dresult = 0;
  __enzyme_autodiff((void *)fused_sum, enzyme_dup, x, dx, argc + 2, argc - 1);
  for (int i = 0; i < 3; i++)
    CHECK_CLOSE(dx[i], sin(2 * x[i]), 1e-14);
  __enzyme_fwddiff((void *)maximum, enzyme_dup, x, direction, argc + 2, argc - 1, enzyme_dup, &result, &dresult);
  CHECK_CLOSE(dresult, 6, 0);
}
