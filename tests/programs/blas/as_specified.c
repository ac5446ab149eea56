// Factorisations that fail, results that are not read, and second derivatives.
// flags: -lopenblas
#include "check.h"
#include "special_points.h"
#include <cblas.h>

void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
void dgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, int *);

static const int one = 1, three = 3;

static double determinant(const double *x) {
  double a[9], product = 1;
  int pivots[3], status;
  memcpy(a, x, sizeof a);
  dgetrf_(&three, &three, a, &three, pivots, &status);
  for (int i = 0; i < 3; i++)
    product *= pivots[i] == i + 1 ? a[4 * i] : -a[4 * i];
  return product;
}
CHECK_AT(determinant, 9, 1, 0, 0, 0, 1, 0, 0, 0, 0, 4, 2, 1, 1, 3, 2, 8, 4, 2)

static double retried(const double *x) {
  double a[9];
  int status = 1;
  for (double jitter = 0; status; jitter += 2) {
    memcpy(a, x, sizeof a);
    a[0] += jitter, a[4] += jitter, a[8] += jitter;
    dpotrf_("U", &three, a, &three, &status, 1);
  }
  return a[0] * a[4] * a[8] + a[3];
}
CHECK_AT(retried, 9, 1, 0, 0, 0, -1, 0, 0, 0, 1)

static double solved_or_not(double t) {
  double a[9] = {1, 2, 0, 2, 4, 0, 0, 0, 1}, b[3] = {t, t * t, 1};
  int pivots[3], status;
  dgesv_(&three, &one, a, &three, pivots, b, &three, &status);
  return status ? b[0] + 10 * b[1] : 0;
}

static double over_unset(double beta) {
  double a[4] = {1, 2, 3, 4}, x[2] = {1, 1}, y[2] = {NAN, 5};
  cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, a, 2, x, 1, beta, y, 1);
  return y[0] + y[1];
}

static double everything(const double *x) {
  double a[9], c[9], b[3] = {1, x[0], 2};
  int pivots[3], status;
  memcpy(a, x, sizeof a);
  cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, 3, 3, x[1], a, 3, 0, c, 3);
  dpotrf_("L", &three, c, &three, &status, 1);
  cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, 3, c, 3, b, 1);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, 3, 3, 3, 1, x, 3, x, 3, 1, a, 3);
  dgesv_(&three, &one, a, &three, pivots, b, &three, &status);
  return cblas_dnrm2(3, b, 1) + cblas_ddot(3, b, 1, x, 2);
}

static double slope(const double *x) {
  double dx[9] = {0};
  __enzyme_autodiff((void *)everything, x, dx);
  return dx[0] + 2 * dx[1] - dx[5];
}
CHECK_AT(slope, 9, 4, 1, 0.5, 1.2, 3, -0.7, 0.3, -0.9, 5, 1, 1, 0, 0, 1, 0, 0, 0, 1)

int main(void) {
  CHECK_CLOSE(__enzyme_autodiff((void *)solved_or_not, 3.0), 61, 1e-14);
  CHECK_CLOSE(__enzyme_fwddiff((void *)solved_or_not, 3.0, 1.0), 61, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff((void *)over_unset, 0.0), 5, 1e-14);
  CHECK_CLOSE(__enzyme_fwddiff((void *)over_unset, 0.0, 1.0), 5, 1e-14);
  return wrong_derivatives;
}
