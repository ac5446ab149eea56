// The SSE2 and AVX intrinsics that the grammar uses, on dual numbers, one lane at a time.
#pragma once
#include "dual.h"

struct __m128d {
  Dual lane[2];
};
struct __m256d {
  Dual lane[4];
};

#define LANEWISE(Vector, name, parameters, expression)                    \
  inline Vector name parameters {                                         \
    Vector r;                                                             \
    for (int i = 0; i < sizeof r / sizeof(Dual); i++) r.lane[i] = expression; \
    return r;                                                             \
  }
#define BINARY(Vector, name, expression) LANEWISE(Vector, name, (Vector a, Vector b), expression)
#define AT_EACH_WIDTH(Vector, prefix)                                       \
  LANEWISE(Vector, prefix##_loadu_pd, (const Dual *p), p[i])                \
  LANEWISE(Vector, prefix##_set1_pd, (Dual a), a)                           \
  LANEWISE(Vector, prefix##_sqrt_pd, (Vector a), sqrt(a.lane[i]))           \
  BINARY(Vector, prefix##_add_pd, a.lane[i] + b.lane[i])                    \
  BINARY(Vector, prefix##_sub_pd, a.lane[i] - b.lane[i])                    \
  BINARY(Vector, prefix##_mul_pd, a.lane[i] * b.lane[i])                    \
  BINARY(Vector, prefix##_div_pd, a.lane[i] / b.lane[i])                    \
  BINARY(Vector, prefix##_max_pd, fmax(a.lane[i], b.lane[i]))               \
  BINARY(Vector, prefix##_min_pd, fmin(a.lane[i], b.lane[i]))               \
  BINARY(Vector, prefix##_unpacklo_pd, (i & 1 ? b : a).lane[i & 2])         \
  BINARY(Vector, prefix##_unpackhi_pd, (i & 1 ? b : a).lane[i | 1])         \
  LANEWISE(Vector, prefix##_shuffle_pd, (Vector a, Vector b, int mask),     \
           (i & 1 ? b : a).lane[(i & 2) + (mask >> i & 1)])                 \
  inline void prefix##_storeu_pd(Dual *p, Vector a) { __builtin_memcpy(p, &a, sizeof a); }

AT_EACH_WIDTH(__m128d, _mm)
AT_EACH_WIDTH(__m256d, _mm256)

LANEWISE(__m128d, _mm_set_pd, (Dual high, Dual low), i ? high : low)
BINARY(__m128d, _mm_add_sd, i ? a.lane[1] : a.lane[0] + b.lane[0])
BINARY(__m128d, _mm_max_sd, i ? a.lane[1] : fmax(a.lane[0], b.lane[0]))
inline Dual _mm_cvtsd_f64(__m128d a) { return a.lane[0]; }

BINARY(__m256d, _mm256_addsub_pd, i & 1 ? a.lane[i] + b.lane[i] : a.lane[i] - b.lane[i])
BINARY(__m256d, _mm256_hadd_pd, (i & 1 ? b : a).lane[i & 2] + (i & 1 ? b : a).lane[i | 1])
LANEWISE(__m256d, _mm256_blend_pd, (__m256d a, __m256d b, int mask), (mask >> i & 1 ? b : a).lane[i])
LANEWISE(__m256d, _mm256_permute2f128_pd, (__m256d a, __m256d b, int mask),
         (mask >> (i & 2) * 2 & 2 ? b : a).lane[(mask >> (i & 2) * 2 & 1) * 2 + (i & 1)])
