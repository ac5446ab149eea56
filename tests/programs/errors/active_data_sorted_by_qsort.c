// qsort moves active values out of sight. The error points at the call.
// expect-error: active_data_sorted_by_qsort.c:10
#include <stdlib.h>

void __enzyme_autodiff(void *, ...);

static int ascending(const void *a, const void *b) { return *(double *)a < *(double *)b ? -1 : 1; }

static double median(double *x, int n) {
  qsort(x, n, sizeof *x, ascending);
  return x[n / 2];
}

int main(void) {
  double x[3] = {3, 1, 2}, gradient[3] = {0};
  __enzyme_autodiff((void *)median, x, gradient, 3);
  return 0;
}
