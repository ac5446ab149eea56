// ranks: 1
// levels: -O0 -O2
// expect-error: without_a_rule.c:9:
// expect-error: `MPI_Put`: this call of MPI has no rule
#include <mpi.h>

void __enzyme_autodiff(void *, ...);

static void sums(double *x, double *y) { MPI_Put(x, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_WIN_NULL); }

int main(void) {
  double x = 1, x_bar = 0, y, y_bar = 1;
  __enzyme_autodiff((void *)sums, &x, &x_bar, &y, &y_bar);
}
