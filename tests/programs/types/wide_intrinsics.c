// Fused multiply-add in assembly, F16C and AVX-512, as far as this processor has them.
// flags: -march=native
#include "gradient_check.h"
#include <immintrin.h>

#ifdef __FMA__
static double fused(double *x, int n) {
  __m256d sum = _mm256_loadu_pd(x), factor = _mm256_loadu_pd(x + 4);
  __asm__("vfmadd231pd %[a], %[b], %[c]" : [c] "+x"(sum) : [a] "x"(factor), [b] "x"(sum));
  __asm__("vfnmsub132pd %1, %2, %0" : "+x"(sum) : "x"(factor), "x"(factor + 1));
  double last = x[0];
  __asm__("vfmsub213sd %1, %2, %0" : "+x"(last) : "m"(x[1]), "x"(x[2]));
  return sum[0] + sum[1] * sum[2] + sum[3] * last;
}
CHECK_GRADIENT(fused)
#endif

#ifdef __F16C__
static double in_halves(double x) {
  unsigned short stored[8];
  _mm_storeu_si128((__m128i *)stored, _mm256_cvtps_ph(_mm256_set_ps(0, 0, 0, 0, 0, 3 * x, 0, x), 0));
  const __m128 back = _mm_cvtph_ps(_mm_loadu_si128((__m128i *)stored));
  return back[0] * back[2] + _cvtsh_ss(_cvtss_sh(x, 0));
}
#endif

#if defined __AVX512DQ__ && defined __AVX512VL__
static double wide(double *x, int n) {
  const __m512d a = _mm512_loadu_pd(x), b = _mm512_permutexvar_pd(_mm512_set_epi64(2, 7, 0, 1, 3, 6, 5, 4), a);
  __m512d sum = _mm512_mask_compress_pd(b, 0x5a, a) * _mm512_maskz_expand_pd(0xe3, b);
  sum += _mm512_getmant_pd(a, _MM_MANT_NORM_p5_1, _MM_MANT_SIGN_src) * _mm512_reduce_pd(b, 0x10);
  sum += _mm512_range_pd(a, b * 1.1, 0x0b) + _mm512_mask_max_pd(a, 0x0f, a * a, b) + _mm512_scalef_pd(a, _mm512_getexp_pd(b));
  sum = _mm512_mask3_fmadd_round_pd(a, b, sum, 0xf0, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  const __m128d low = _mm512_castpd512_pd128(sum), squares = low * low;
  const __m128d scalar = _mm_mask_sqrt_sd(low, 1, low, squares + 1) + _mm_mask_mul_round_sd(low, 1, squares, low, 8) +
                         _mm_fmadd_round_sd(low, low, squares, 8) + _mm_mmask_i64gather_pd(low, 2, _mm_set_epi64x(5, 0), x, 8);
  _mm512_mask_i32scatter_pd(x, 0x33, _mm256_set_epi32(0, 0, 1, 2, 0, 0, 7, 4), sum, 8);
  _mm512_mask_compressstoreu_pd(x + 5, 0x81, b);
  return _mm512_reduce_add_pd(sum) + _mm512_reduce_max_pd(sum) + scalar[0] + scalar[1];
}
CHECK_GRADIENT(wide)
#endif

int main(void) {
#ifdef __F16C__
  CHECK_CLOSE(__enzyme_autodiff((void *)in_halves, 1.5), 10, 1e-3);
  CHECK_CLOSE(__enzyme_fwddiff((void *)in_halves, 1.5, 1.0), 10, 1e-3);
#endif
}
