// BLAS among other code: constant operands, scratch space without a shadow, loops, directions and threads.
// flags: -lopenblas -fopenmp
#include "gradient_check.h"
#include <cblas.h>

extern int enzyme_width;

static const double rotation[4] = {0.6, -0.8, 0.8, 0.6};
static double *workspace;

static double iterated(double *x, int n) {
  double state[2] = {x[4], x[5]}, next[2];
  for (int step = 0; step < n; step++) {
    cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, x[6], step % 2 ? x : rotation, 2, state, 1, 0, next, 1);
    cblas_dscal(2, 1 / cblas_dnrm2(2, next, 1), next, 1);
    memcpy(state, next, sizeof state);
  }
  return cblas_ddot(2, state, 1, x + 6, 1);
}
CHECK_GRADIENT(iterated)

static double in_borrowed_memory(double *x, int n) {
  workspace = workspace ?: malloc(n * sizeof *workspace);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, 2, 2, 4, 1, x, 2, x, 2, 0, workspace, 2);
  cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, 2, workspace, 2, x, 1);
  return workspace[1] * cblas_dasum(4, workspace, 1);
}
CHECK_GRADIENT(in_borrowed_memory)

static double overwritten_by_constants(double *x, int n) {
  const double before = x[0] * x[1];
  cblas_dcopy(n / 2, rotation, 1, x, 1);
  return before * x[0] + cblas_ddot(n, x, 1, x + 5, 0);
}
CHECK_GRADIENT(overwritten_by_constants)

static double scaled_after_a_sum(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i];
  cblas_dscal(n, 3, x, 1);
  return sum;
}
CHECK_GRADIENT(scaled_after_a_sum)

static double on_threads(double *x, int n) {
  double total = 0;
#pragma omp parallel for reduction(+ : total) num_threads(4)
  for (int i = 0; i < 200; i++) {
    double y[2] = {0};
    cblas_dgemv(CblasColMajor, CblasTrans, 2, 2, 0.1, x, 2, x + i % (n - 1), 1, 1, y, 1);
    total += y[0] * y[1];
  }
  return total;
}
CHECK_GRADIENT(on_threads)

static void norm(const double *x, double *y) { *y = cblas_ddot(2, x, 1, x, 1); }

int main(void) {
  double x[2] = {3, 4}, first[2] = {0}, second[2] = {0}, y, seeds[2] = {1, 10};
  __enzyme_autodiff((void *)norm, enzyme_width, 2, enzyme_dup, x, first, second, enzyme_dup, &y, seeds, seeds + 1);
  CHECK(first[0] == 6 && second[1] == 80);
  __enzyme_fwddiff((void *)norm, enzyme_width, 2, enzyme_dup, x, first, second, enzyme_dup, &y, seeds, seeds + 1);
  CHECK(seeds[0] == 100 && seeds[1] == 1000);
}
