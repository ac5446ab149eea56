// Complex BLAS and LAPACK, through their C and their Fortran names.
// flags: -lopenblas -llapacke
#include "special_points.h"
#include <cblas.h>
#include <complex.h>
#include <lapacke.h>

typedef double complex Z;
enum { N = 3, SIZE = N * N, COUNT = 2 * (3 * SIZE + 2) };

typedef struct {
  Z alpha, beta, a[SIZE], b[SIZE], c[SIZE];
} Numbers;

Z zdotc_(const int *, const Z *, const int *, const Z *, const int *);
void zgemm_(const char *, const char *, const int *, const int *, const int *, const Z *, const Z *, const int *, const Z *,
            const int *, const Z *, Z *, const int *);

static int variant;
#define LAYOUT (variant & 1 ? CblasRowMajor : CblasColMajor)
#define TURN (CblasNoTrans + variant / 2 % 3)
#define PART (variant / 6 & 1 ? CblasUpper : CblasLower)
#define SIDE (variant / 12 ? CblasRight : CblasLeft)
#define LETTER (variant / 6 & 1 ? 'U' : 'L')
enum { VARIANTS = 24 };

#define CASE(name, ...)                                                                           \
  static double name(const double *x) {                                                           \
    Numbers all, *it = &all;                                                                      \
    memcpy(it, x, sizeof all);                                                                    \
    __attribute__((unused)) int pivots[N], n = N, one = 1;                                        \
    __VA_ARGS__;                                                                                  \
    double sum = 0;                                                                               \
    for (int i = 0; i < COUNT; i++)                                                               \
      sum += sin(i + 1) * ((double *)it)[i];                                                      \
    return sum;                                                                                   \
  }                                                                                               \
  SUBJECT_WITHIN(name, COUNT, -INFINITY, INFINITY, 1e-6)                                          \
  static __attribute__((constructor)) void check_##name(void) {                                   \
    double x[COUNT];                                                                              \
    for (int i = 0; i < COUNT; i++)                                                               \
      x[i] = cos(i * i) + (i >= 4 && i < 4 + 2 * SIZE && (i - 4) % (2 * N + 2) == 0 ? 4 : 0);     \
    for (variant = 0; variant < VARIANTS; variant++)                                              \
      check_at(&subject_##name, x);                                                               \
  }

CASE(vectors, cblas_zdotu_sub(N, it->a, 2, it->b, -1, it->c), cblas_zdotc_sub(N, it->a, 1, it->b, 3, it->c + 1),
     it->c[2] = zdotc_(&n, it->a, &n, it->b, &one) + cblas_dznrm2(N, it->a, 1) + cblas_dzasum(N, it->b, 2),
     cblas_zaxpy(N, &it->alpha, it->a, 1, it->c, 2), cblas_zscal(N, &it->beta, it->b, 1),
     cblas_zdscal(N, creal(it->alpha), it->b, 2), cblas_zcopy(N, it->b, 1, it->a, 3))
CASE(with_vectors, cblas_zgemv(LAYOUT, TURN, N, 2, &it->alpha, it->a, N, it->b, 2, &it->beta, it->c, 1),
     cblas_zhemv(LAYOUT, PART, N, &it->alpha, it->a, N, it->c, 1, &it->beta, it->b, 3),
     cblas_zgerc(LAYOUT, N, 2, &it->alpha, it->a, 1, it->b, 1, it->c, N),
     cblas_zgeru(LAYOUT, 2, N, &it->beta, it->a, 1, it->b, 1, it->c, N),
     cblas_ztrmv(LAYOUT, PART, TURN, CblasUnit, N, it->a, N, it->b, 1),
     cblas_ztrsv(LAYOUT, PART, TURN, CblasNonUnit, N, it->a, N, it->c, 2))
CASE(products, cblas_zgemm(LAYOUT, TURN, CblasConjTrans, N, 2, N, &it->alpha, it->a, N, it->b, N, &it->beta, it->c, N),
     cblas_zhemm(LAYOUT, SIDE, PART, N, N, &it->alpha, it->a, N, it->c, N, &it->beta, it->b, N),
     cblas_zsymm(LAYOUT, SIDE, PART, N, N, &it->alpha, it->a, N, it->b, N, &it->beta, it->c, N),
     zgemm_("C", "N", &n, &n, &n, &it->beta, it->a, &n, it->c, &n, &it->alpha, it->b, &n))
CASE(updates, cblas_zherk(LAYOUT, PART, variant & 2 ? CblasConjTrans : CblasNoTrans, N, 2, creal(it->alpha), it->a, N, cimag(it->beta), it->c, N),
     cblas_zsyrk(LAYOUT, PART, variant & 2 ? CblasTrans : CblasNoTrans, N, N, &it->alpha, it->a, N, &it->beta, it->b, N))
CASE(triangles, cblas_ztrmm(LAYOUT, SIDE, PART, TURN, CblasNonUnit, N, 2, &it->alpha, it->a, N, it->b, N),
     cblas_ztrsm(LAYOUT, SIDE, PART, TURN, CblasNonUnit, 2, N, &it->beta, it->a, N, it->c, N))
CASE(cholesky, LAPACKE_zpotrf(LAYOUT, LETTER, N, it->a, N), LAPACKE_zpotrs(LAYOUT, LETTER, N, 2, it->a, N, it->b, N))
CASE(pivoted, LAPACKE_zgetrf(LAYOUT, N, N, it->b, N, pivots), LAPACKE_zgetrs(LAYOUT, "NTC"[variant / 2 % 3], N, 2, it->b, N, pivots, it->c, N),
     LAPACKE_zgesv(LAYOUT, N, 1, it->a, N, pivots, it->c, N))

int main(void) { return wrong_derivatives != 0; }
