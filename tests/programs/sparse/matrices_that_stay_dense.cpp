// Where the loop over columns cannot be inverted, the header's results are still right.
// flags: -std=c++17
// expect-warning: matrices_that_stay_dense.cpp:15:
// expect-warning: the loop over columns stays dense: an output is read here
// expect-warning: this writes to memory for each column
#include "sparse_check.h"

static double nested(const double *x, int n) { return n ? sin(x[n - 1] * nested(x, n - 1)) : 1; }

int main() {
  check_jacobian([](const double *x, double *r) {
    for (int i = 0; i < size; i++)
      r[i] = x[i];
    for (int i = 0; i < size; i++)
      r[i] *= 3;
  });
  check_jacobian([](const double *x, double *r) {
    r[0] = x[0];
    for (int i = 1; i < size; i++)
      r[i] = sin(r[i / 2]) * x[i];
  });
  check_hessian([](const double *x) {
    std::vector<double> squares(size);
    for (int i = 0; i < size; i++)
      squares[i] = x[i] * x[i];
    double sum = 0;
    for (int i = 0; i < size; i++)
      sum += squares[i] * squares[size - 1 - i];
    return sum;
  });
  check_hessian([](const double *x) { return nested(x, size / 3); });
}
