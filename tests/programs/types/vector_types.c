// Compiler vector types: shuffles, lanes chosen at run time, conversions and reductions.
#include "../gradient_check.h"

typedef double Double4 __attribute__((vector_size(32), aligned(8)));
typedef double Double2 __attribute__((ext_vector_type(2)));
typedef float Float4 __attribute__((ext_vector_type(4)));
typedef float Float3 __attribute__((ext_vector_type(3)));

static double shuffled(double *x, int n) {
  Double4 a = *(Double4 *)x, b = *(Double4 *)(x + 4);
  for (int i = 0; i < n / 2; i++) {
    a = __builtin_shufflevector(a, b, 1, 1, 7, 4) * b + 0.25;
    b = __builtin_shufflevector(b, a, 3, 0, 5, 3) / (1 + a * a);
  }
  *(Double4 *)(x + 1) = a;
  return b[0] + b[1] * b[2] - b[3];
}
CHECK_GRADIENT(shuffled)

static double variable_lanes(double *x, int n) {
  Double4 v = {1, x[0], 2, x[1]};
  for (int i = 0; i < n; i++) v[i * 3 % 4] = sin(v[(i + 1) % 4]) * x[i] + v[i % 4], v *= 0.9;
  return v[n % 3] * v[0];
}
CHECK_GRADIENT(variable_lanes)

static Float3 spin(Float3 a, Float3 b, int depth) { return depth ? spin(a.yzx * b.zxy - a.zxy * b.yzx, a, depth - 1) + b : a; }
static double swizzles(double *x, int n) {
  Float4 narrow = __builtin_convertvector(*(Double4 *)x, Float4);
  Float3 stored[2] = {narrow.xyz, {x[4], x[5], x[6]}};
  narrow.wx = spin(stored[n % 2], stored[1], n / 4).xz;
  const Double2 wide = __builtin_convertvector(narrow.lo * narrow.hi.yx, Double2);
  return wide.x + wide.y;
}
CHECK_FLOAT_GRADIENT(swizzles)

static double elementwise_builtins(double *x, int n) {
  const Double4 a = *(Double4 *)x, b = *(Double4 *)(x + n / 2);
  const Double4 c = __builtin_elementwise_max(a, b) * __builtin_elementwise_sqrt(__builtin_elementwise_abs(b));
  const Double4 d = __builtin_elementwise_fma(c, __builtin_elementwise_sin(a), __builtin_elementwise_copysign(a, b));
  return __builtin_reduce_max(d) * __builtin_reduce_min(c * a);
}
CHECK_GRADIENT(elementwise_builtins)

int main(void) { return 0; }
