// The team already exists when the check begins.
// flags: --enzyme-check -fopenmp
// levels: -O2
// expect-abort: the derivative of `squares` by element 5 of argument 1 is 5, but finite differences give 10
#include <enzyme/enzyme.h>

__attribute__((enzyme_inactive)) static double same(double x) { return x; }

static double squares(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3)
  for (int i = 0; i < n; i++)
    sum += x[i] * (i == 5 ? same(x[i]) : x[i]);
  return sum;
}

int main(void) {
  double x[8] = {0, 1, 2, 3, 4, 5, 6, 7}, dx[8] = {0};
  x[0] = squares(x, 2);
  __enzyme_autodiff(squares, x, dx, 8);
}
