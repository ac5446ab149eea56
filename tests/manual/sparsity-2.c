// flags: --enzyme-auto-sparsity
#include "check.h"
#include <enzyme/enzyme.h>

#include "1"
#include "2"

static double matrix[3][3];

void add_entry(long row, long column, double value) { matrix[row][column] += value; }

static double energy(long n, const double *x) {
  double sum = 0;
  for (long i = 1; i < n; i++)
    sum += x[i - 1] * x[i] * x[i];
  return sum;
}

static void gradient(long n, const double *x, double *dx) { __enzyme_autodiff((void *)energy, enzyme_const, n, x, dx); }

void hessian(long n, const double *x) {
#include "3"
}

int main(void) {
  hessian(3, (double[]){2, 3, 5});
  CHECK(matrix[0][1] == 6 && matrix[1][1] == 4 && matrix[2][1] == 10 && matrix[0][2] == 0);
}
