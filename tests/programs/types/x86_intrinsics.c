// The intrinsics that are more than plain arithmetic. Each group runs if the processor has it.
#include <immintrin.h>
#include "gradient_check.h"

#define WEIGHED(vector) ({                                         \
  const __typeof__(vector) lanes = (vector);                       \
  double sum = 0;                                                  \
  for (unsigned i = 0; i < sizeof lanes / sizeof lanes[0]; i++)    \
    sum += (i + 1) * lanes[i];                                     \
  sum;                                                             \
})
#define GROUP(feature, name, check, ...)                                                     \
  static __attribute__((target(feature))) double with_##name(double *x) { __VA_ARGS__ }      \
  static double name(double *x, int n) { return __builtin_cpu_supports(feature) ? with_##name(x) : x[0]; } \
  check(name)

static __attribute__((constructor(101))) void detect(void) { __builtin_cpu_init(); }

GROUP("sse4.1", doubles, CHECK_GRADIENT,
  const __m128d a = _mm_loadu_pd(x), b = _mm_loadu_pd(x + 2), less = _mm_cmplt_pd(a, b);
  return WEIGHED(_mm_hadd_pd(a, b) * _mm_hsub_pd(a, b) + _mm_addsub_pd(a, b) * _mm_dp_pd(a, b, 0x31)) +
         WEIGHED(_mm_blendv_pd(a, b, a) * _mm_floor_pd(a) + _mm_max_sd(a, b) * _mm_min_sd(b, a)) +
         WEIGHED(_mm_or_pd(_mm_and_pd(less, a), _mm_andnot_pd(less, b)) * _mm_xor_pd(a, _mm_set1_pd(-0.0))) +
         WEIGHED(_mm_and_pd(_mm_cmplt_sd(b, a), _mm_set_pd(0, 1)) * a) * _mm_movemask_pd(a);)

GROUP("sse4.1", floats, CHECK_FLOAT_GRADIENT,
  const __m128 a = _mm_movelh_ps(_mm_cvtpd_ps(_mm_loadu_pd(x)), _mm_cvtpd_ps(_mm_loadu_pd(x + 2)));
  const __m128 b = _mm_cvtsd_ss(a * a + 1, _mm_set_sd(x[5]));
  __m128 inverse = _mm_rcp_ps(b), root = _mm_rsqrt_ps(b);
  inverse *= 2 - b * inverse, root *= 1.5f - 0.5f * b * root * root;
  return 0.1 * WEIGHED(_mm_hadd_ps(a, b) * _mm_dp_ps(a, b, 0x75) + _mm_insert_ps(a, b, 0x98) + inverse + root);)

GROUP("avx2", wide, CHECK_GRADIENT,
  const __m256i some = _mm256_set_epi64x(0, -1, 0, -1);
  const __m256d a = _mm256_maskload_pd(x, some) + 1, b = _mm256_i32gather_pd(x, _mm_set_epi32(7, 1, 4, 4), 8);
  _mm256_maskstore_pd(x + 4, some, a * b);
  return WEIGHED(_mm256_hadd_pd(a, b) * _mm256_addsub_pd(a, b) + _mm256_blendv_pd(a, b, b) * _mm256_permutevar_pd(b, some));)

GROUP("fma", fused, CHECK_GRADIENT,
  const __m256d a = _mm256_loadu_pd(x), b = _mm256_loadu_pd(x + 4);
  return WEIGHED(_mm256_fmaddsub_pd(a, b, a) * _mm256_fmsubadd_pd(b, b, a) + _mm256_fnmadd_pd(a, a, b));)

GROUP("avx512f", widest, CHECK_GRADIENT,
  const __m512i order = _mm512_set_epi64(9, 1, 4, 4, 15, 0, 2, 11);
  const __m512d a = _mm512_loadu_pd(x), b = _mm512_permutexvar_pd(order, a * a), some = _mm512_maskz_loadu_pd(0x35, x);
  _mm512_mask_storeu_pd(x, 0x81, a * b);
  return WEIGHED(_mm512_max_pd(a, b) * _mm512_permutex2var_pd(a, order, b) + _mm512_scalef_pd(some, a)) +
         WEIGHED(_mm512_mask_roundscale_pd(a, 0x0f, b, 1) * a) + _mm512_reduce_max_pd(b) * _mm512_reduce_add_pd(a);)

int main(void) { return 0; }
