// Kernels written with SSE2 intrinsics.
#include "../gradient_check.h"

#ifdef __SSE2__
#include <emmintrin.h>

static double paired_dot(double *x, int n) {
  __m128d sum = _mm_setzero_pd();
  for (int i = 0; i < n; i += 2) sum = _mm_add_pd(sum, _mm_mul_pd(_mm_loadu_pd(x + i), _mm_set_pd(x[0], x[i])));
  _mm_storeu_pd(x, _mm_sqrt_pd(_mm_mul_pd(sum, sum)));
  return _mm_cvtsd_f64(_mm_add_sd(sum, _mm_unpackhi_pd(sum, sum)));
}
CHECK_GRADIENT(paired_dot)

static double clamped(double *x, int n) {
  for (int i = 0; i < n; i += 2)
    _mm_storeu_pd(x + i, _mm_min_pd(_mm_max_pd(_mm_loadu_pd(x + i), _mm_set1_pd(-1)), _mm_set1_pd(1)));
  return x[0] * x[1];
}
CHECK_GRADIENT(clamped)

static double sign_bits(double *x, int n) {
  const __m128d sign = _mm_set1_pd(-0.0), v = _mm_loadu_pd(x + n - 8);
  return _mm_cvtsd_f64(_mm_xor_pd(v, sign)) * _mm_andnot_pd(sign, v)[1];
}
CHECK_GRADIENT(sign_bits)

#endif

int main(void) { return 0; }
