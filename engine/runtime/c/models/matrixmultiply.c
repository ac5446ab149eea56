/* Models of the Rust crate that multiplies matrices for nalgebra and ndarray. The crate packs them for one of
 * several unrolled kernels, and the derivatives of all those would take a minute to compile. */

#include "base/names.h"

#include <stddef.h>

/* `c = alpha a b + beta c`. Each matrix comes with its strides down a column and along a row. */
#define MATRIX_PRODUCT(Real, name)                                                                                     \
  static INLINE void add_##name(size_t m, size_t k, size_t n, Real alpha, const Real *a, ptrdiff_t a_down,             \
                                ptrdiff_t a_along, const Real *b, ptrdiff_t b_down, ptrdiff_t b_along, Real *c,        \
                                ptrdiff_t c_down, ptrdiff_t c_along) {                                                 \
    for (size_t j = 0; j < n; j++)                                                                                     \
      for (size_t p = 0; p < k; p++) {                                                                                 \
        const Real factor = alpha * b[p * b_down + j * b_along];                                                       \
        for (size_t i = 0; i < m; i++)                                                                                 \
          c[i * c_down + j * c_along] += factor * a[i * a_down + p * a_along];                                         \
      }                                                                                                                \
  }                                                                                                                    \
                                                                                                                       \
  void MODEL(name)(size_t m, size_t k, size_t n, Real alpha, const Real *a, ptrdiff_t a_down, ptrdiff_t a_along,       \
                   const Real *b, ptrdiff_t b_down, ptrdiff_t b_along, Real beta, Real *c, ptrdiff_t c_down,           \
                   ptrdiff_t c_along) {                                                                                \
    for (size_t j = 0; j < n; j++)                                                                                     \
      for (size_t i = 0; i < m; i++)                                                                                   \
        c[i * c_down + j * c_along] = beta == 0 ? 0 : beta * c[i * c_down + j * c_along];                              \
    if (a_down == 1 && c_down == 1)                                                                                    \
      add_##name(m, k, n, alpha, a, 1, a_along, b, b_down, b_along, c, 1, c_along);                                    \
    else if (b_along == 1 && c_along == 1)                                                                             \
      add_##name(n, k, m, alpha, b, 1, b_down, a, a_along, a_down, c, 1, c_down);                                      \
    else                                                                                                               \
      add_##name(m, k, n, alpha, a, a_down, a_along, b, b_down, b_along, c, c_down, c_along);                          \
  }

MATRIX_PRODUCT(float, matrixmultiply_sgemm)
MATRIX_PRODUCT(double, matrixmultiply_dgemm)
