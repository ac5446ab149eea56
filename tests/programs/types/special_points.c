// Points where a naive rule divides by zero or overflows although the derivative is finite.
#include "../gradient_check.h"

#define CHECK_SLOPE(expression, at, want)                                               \
  static double JOIN(curve_, __LINE__)(double x) { return expression; }                 \
  static __attribute__((constructor)) void JOIN(check_, __LINE__)(void) {               \
    volatile double point = at;                                                         \
    CHECK_CLOSE(__enzyme_autodiff((void *)JOIN(curve_, __LINE__), point), want, 1e-12); \
    CHECK_CLOSE(__enzyme_fwddiff((void *)JOIN(curve_, __LINE__), point, 1.0), want, 1e-12); \
  }
#define JOIN(a, b) PASTE(a, b)
#define PASTE(a, b) a##b

static volatile double zero = 0, three = 3;
static volatile int no_power = 0;

CHECK_SLOPE(sqrt(x), 0, 0)
CHECK_SLOPE(fabs(x), 0, 1)
CHECK_SLOPE(pow(x, zero) + x, 0, 1)
CHECK_SLOPE(pow(x, zero + 1), 0, 1)
CHECK_SLOPE(pow(x, three), -2, 12)
CHECK_SLOPE(pow(zero, x), 2, 0)
CHECK_SLOPE(__builtin_powi(x, no_power) + x, 0, 1)
CHECK_SLOPE(hypot(x, x), 1e200, M_SQRT2)
CHECK_SLOPE(hypot(x, x), 1e-200, M_SQRT2)
CHECK_SLOPE(atan2(x, zero + 1e-200) * 1e-200, 1e-200, 0.5)
CHECK_SLOPE(tanh(x) + x, 800, 1)
CHECK_SLOPE(asinh(x) * 1e200, 1e200, 1)
CHECK_SLOPE(acosh(x) * 1e200, 1e200, 1)
CHECK_SLOPE(expm1(x) * exp(50), -50, 1)
CHECK_SLOPE(1e200 / x * 1e200, 1e200, -1)
CHECK_SLOPE(j1(x), 0, 0.5)
CHECK_SLOPE(jn(2, x) + x, 0, 1)
CHECK_SLOPE(fmax(x, x), 1, 1)
CHECK_SLOPE(fmin(x, zero / zero), 1, 1)
CHECK_SLOPE(fmax(zero / zero, x), 1, 1)
CHECK_SLOPE(cbrt(x), -8, 1.0 / 12)
CHECK_SLOPE(fmod(x, 1 / zero), 2, 1)

int main(void) { return 0; }
