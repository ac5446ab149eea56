// The gradient of a `dgemm` by both its factors, against the call. The library runs on one thread.
// flags: -lopenblas
#include "comparison.h"
#include <cblas.h>

enum { N = 600 };
static double *a, *b, *c, *a_bar, *b_bar, *c_bar;

static void multiply(const double *a, const double *b, double *c) {
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 1, c, N);
}

static int setup(void) {
  openblas_set_num_threads(1);
  a = uniform_array(N * N, -1, 1), b = uniform_array(N * N, -1, 1), c_bar = uniform_array(N * N, -1, 1);
  c = calloc(N * N, sizeof *c), a_bar = calloc(N * N, sizeof *c), b_bar = calloc(N * N, sizeof *c);
  return 30;
}

static void baseline(void) { multiply(a, b, c); }

static void measured(void) { __enzyme_autodiff((void *)multiply, a, a_bar, b, b_bar, c, c_bar); }

// The product is linear in each factor.
static double error(void) {
  const double by_c = cblas_ddot(N * N, c, 1, c_bar, 1);
  return (cblas_ddot(N * N, a, 1, a_bar, 1) + cblas_ddot(N * N, b, 1, b_bar, 1)) / by_c - 1;
}
