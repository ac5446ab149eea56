// Shrunk from the generated program with seed 200214.
#include <immintrin.h>
extern "C" void *memcpy(void *, const void *, unsigned long);
typedef double real;

__attribute__((target("avx"))) static void kernel2(real *p, const real *q, real u) {
  __m256d a = _mm256_loadu_pd(p), b = _mm256_loadu_pd(q), c = _mm256_set1_pd(u);
  a = a;
  b = c;
  _mm256_storeu_pd(p, _mm256_mul_pd(a, b));
}

real f1(real *x, real *y, const real *c, real a, int n) {
  kernel2(x, c, a);
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.468, 0.83, -1.133, 1.018, -1.453, -0.868, 0.135, -1.329, 1.195}, constants[] = {-1.363, -0.035, -1.25, -1.344};
int count = 3, effects;

struct lanes { double lane[3]; };
struct lanes __enzyme_fwddiff_lanes(void *, ...);

static void check_vector_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadows[][8] = {{0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, {-0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5}, {1.25, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5, 0.75}};
  struct lanes result = __enzyme_fwddiff_lanes((void *)f1, enzyme_width, 3, enzyme_dup, memory, shadows[0], shadows[1], shadows[2], enzyme_dup, memory + 4, shadows[0] + 4, shadows[1] + 4, shadows[2] + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, 0.75, -0.5, count);
  double effects_seen = effects;
  EXPECT("vector_forward: memory", memory, 1e-9, -0.5592600000000001, 0.99185, -1.353935, 1.21651, -1.453, -0.868, 0.135, -1.329)
  EXPECT("vector_forward: shadows[0]", shadows[0], 1e-9, 0.19424999999999992, 0.6474999999999999, -0.20574999999999988, 1.9751250000000002, -1.0, 0.625, -0.875, 0.25)
  EXPECT("vector_forward: shadows[1]", shadows[1], 1e-9, -0.9485000000000001, 2.11625, -0.401625, -0.4315, 0.625, -0.875, 0.25, 1.5)
  EXPECT("vector_forward: shadows[2]", shadows[2], 1e-9, 1.7277500000000001, 0.033125000000000016, -0.6285000000000001, 0.23787500000000006, -0.875, 0.25, 1.5, 0.75)
  EXPECT("vector_forward: result.lane", result.lane, 1e-9, 0.75, 0.375, -0.25)
  EXPECT("vector_forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  if (!__builtin_cpu_supports("avx")) return 0;
  check_vector_forward();
  return wrong != 0;
}
