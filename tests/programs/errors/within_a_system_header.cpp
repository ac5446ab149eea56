// The help names the user's own call, since the header cannot be edited.
// expect-error: within_a_system_header.cpp:9:17: note: help: the fault lies in a system header, within `_mm_madd_epi16`
#include <emmintrin.h>

double __enzyme_autodiff(void *, ...);

static double scramble(double x) {
  const __m128i bits = _mm_castpd_si128(_mm_set1_pd(x));
  __m128i sum = _mm_madd_epi16(bits, bits);
  return _mm_cvtsd_f64(_mm_castsi128_pd(sum));
}

int main() { return __enzyme_autodiff((void *)scramble, 2.0) > 0; }
