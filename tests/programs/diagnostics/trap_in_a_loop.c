// flags: --enzyme-trap-nan
// expect-abort: trap_in_a_loop.c:11:12: error: the derivative of `pow` is NaN or infinite
// expect-abort: its operands are 0, 0.25, and its value is 0
// expect-abort: the adjoint 2 meets the partial derivative inf
#include <enzyme/enzyme.h>
#include <math.h>

static double f(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += pow(x[i] -= 2, 0.25);
  return 2 * sum;
}

int main(int count, char **words) {
  double x[] = {3, 2, 4}, dx[3] = {0};
  __enzyme_autodiff(f, x, dx, count + 2);
}
