// Eigenvalues, singular values and QR, also at the identity, and their second derivatives.
// flags: -llapacke -llapack
// levels: -O0 -O2
#define TOLERANCE 2e-5
#include "check.h"
#include "special_points.h"
#include <lapacke.h>

#define SQUARES 1, 0, 0, 0, 1, 0, 0, 0, 1, 2, 0, 0, 0, 4, 0, 0, 0, 3, 4, 1, 0.5, 1.2, 3, -0.7, 0.3, -0.9, 5

static double weight(int i, int j) { return 1 + 0.3 * i - 0.17 * j * j; }

static double logarithm(const double *x) {
  double a[9], values[3], sum = 0;
  memcpy(a, x, sizeof a);
  LAPACKE_dsyev(LAPACK_ROW_MAJOR, 'V', 'U', 3, a, 3, values);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      for (int k = 0; k < 3; k++)
        sum += weight(i, j) * a[3 * i + k] * log(values[k]) * a[3 * j + k];
  return sum;
}
CHECK_AT(logarithm, 9, SQUARES)

static double with_a_query(const double *x) {
  double a[9], values[3], wanted;
  int n = 3, size = -1, status;
  memcpy(a, x, sizeof a);
  LAPACK_dsyev("N", "L", &n, a, &n, values, &wanted, &size, &status);
  double *work = malloc((size = wanted) * sizeof *work);
  LAPACK_dsyev("N", "L", &n, a, &n, values, work, &size, &status);
  free(work);
  return status ? 0 : exp(values[0]) + exp(values[1]) + exp(values[2]);
}
CHECK_AT(with_a_query, 9, SQUARES)

static double polar(const double *x) {
  double a[6], values[2], u[9], vt[4], spare[2], sum = 0;
  memcpy(a, x, sizeof a);
  LAPACKE_dgesvd(LAPACK_COL_MAJOR, 'A', 'S', 3, 2, a, 3, values, u, 3, vt, 2, spare);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 2; j++)
      sum += weight(i, j) * (u[i] * vt[2 * j] + u[i + 3] * vt[2 * j + 1] + u[6 + i] * u[6 + j]);
  return sum + values[0] * values[1];
}
CHECK_AT(polar, 6, 1, 0, 0, 0, 1, 0, 2, 0, 0, 0, 3, 0, 4, 1, 0.5, 1.2, 3, -0.7)

static double wide(const double *x) {
  double a[6], values[2], u[4], vt[6];
  memcpy(a, x, sizeof a);
  LAPACKE_dgesdd(LAPACK_ROW_MAJOR, 'S', 2, 3, a, 3, values, u, 2, vt, 3);
  return values[0] * u[0] * vt[1] + values[1];
}
CHECK_AT(wide, 6, 2, 0, 0, 0, 3, 0, 4, 1, 0.5, 1.2, 3, -0.7)

static double by_reflectors(const double *x) {
  double a[9], r[9], factors[3], b[3] = {1, -2, 0.5}, sum = 0;
  memcpy(a, x, sizeof a);
  LAPACKE_dgeqrf(LAPACK_COL_MAJOR, 3, 3, a, 3, factors);
  memcpy(r, a, sizeof a);
  LAPACKE_dormqr(LAPACK_COL_MAJOR, 'L', 'T', 3, 1, 3, a, 3, factors, b, 3);
  LAPACKE_dorgqr(LAPACK_COL_MAJOR, 3, 3, 3, a, 3, factors);
  for (int j = 0; j < 3; j++) {
    sum += b[j] * r[4 * j] + r[6 + j] * r[4 * j];
    for (int i = 0; i < 3; i++)
      sum += weight(i, j) * a[i + 3 * j] * r[4 * j];
  }
  return sum;
}
CHECK_AT(by_reflectors, 9, SQUARES)

enum { LARGE = 12 };

static double of_a_large_matrix(const double *x) {
  double a[LARGE * LARGE], values[LARGE];
  for (int i = 0; i < LARGE * LARGE; i++)
    a[i] = sin(i * i * 0.7 + x[i % 3]);
  LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', LARGE, a, LARGE, values);
  return values[0] + a[1] * a[2];
}
CHECK_AT(of_a_large_matrix, 3, 0, 1, 2)

static double all(const double *x) { return logarithm(x) + polar(x) + by_reflectors(x); }
static void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)all, x, dx); }

static double slope(const double *x) {
  double dx[9] = {0};
  gradient(x, dx);
  return dx[0] + 2 * dx[1] - dx[5];
}

int main(void) {
  double x[9] = {4, 1, 0.5, 1.2, 3, -0.7, 0.3, -0.9, 5}, direction[9] = {0, 0, 1};
  CHECK_CLOSE(__enzyme_fwddiff((void *)slope, x, direction), CENTRAL_DIFFERENCE(slope(x), x[2]), 1e-6);
  return wrong_derivatives;
}
