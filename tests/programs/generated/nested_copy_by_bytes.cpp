// Shrunk from the generated program with seed 451678.
#include <map>
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double cos(double) noexcept;
typedef double real;

int length1 = 4;

real f1(real *x, real *y, const real *c, real a, int n) {
  std::multimap<real, real> m2{{(real)0.5, (real)0.5}, {(real)0.5 + 0.13, x[0]}};
  a += 0.5 * m2.begin()->first * m2.begin()->second;
  std::map<int, real> m3;
  for (int i3 = 0; i3 < 1; i3++) m3[(3 * i3 + 0) & 3] += (real)0.5;
  m3[n] = (real)0.5;
  std::unordered_map<int, real> m4;
  for (int i4 = 0; i4 < 5 * 1; i4++) m4[7 * i4 % 17] += 0.5 * (real)0.5;
  real *rows5[3] = {x, x, x};
  rows5[0 % 3] = x;
  std::unordered_map<int, real> m6;
  for (int i6 = 0; i6 < 5 * 1; i6++) m6[7 * i6 % 17] += 0.5 * (real)0.5;
  for (const auto &entry6 : m6) a += 0.0625 * entry6.second;
  m4[n] = (real)0.5;
  for (const auto &entry4 : m4) a += 0.0625 * entry4.second;
  for (const auto &[key3, w3] : m3) x[key3 & 3] += 0.25 * w3;
  real scratch1[4] = {x[0], a, y[n], c[1]}, sum1 = a;
  for (int i1 = 0, n1 = length1; i1 < n1; i1++) {
    for (int j1 = 0; j1 < n1; j1++)
    scratch1[j1] = a;
    for (int j1 = 0; j1 < n1; j1++) scratch1[j1] *= cos(y[i1] + x[j1]);
    for (int j1 = 0; j1 < n1; j1++) sum1 += 0.125 * scratch1[j1] * (real)0.5;
  }
  return sum1;
}

#include "shrunk.h"
double inputs[] = {-0.506, -0.833, -0.426, 0.734, -0.286, -0.113, 0.31, 0.988, -1.274}, constants[] = {-0.933, -1.33, 0.177, 1.172};
int count = 1, effects;

double __enzyme_fwddiff_nested(void *, ...), __enzyme_autodiff_nested(void *, ...);

static double inner(double *memory, double *shadow, double a) {
  return 1.0 * __enzyme_autodiff_nested((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, a, count);
}

static void check_forward_over_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, tangent[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, second[8] = {0};
  double result = __enzyme_fwddiff_nested((void *)inner, memory, tangent, shadow, second, inputs[8], 1.5);
  double effects_seen = effects;
  EXPECT("forward_over_reverse: memory", memory, 1e-3, -0.381, -0.708, -0.426, 0.734, -0.286, -0.113, 0.31, 0.988)
  EXPECT("forward_over_reverse: second", second, 1e-3, 0.15843594609529776, 0.022971193450876948, 0.2769988335440954, -0.27461937646133805, 0.07378209241487577, 0.3300762099582577, -0.103589211012875, -0.11648249474693895)
  EXPECT("forward_over_reverse: result", &result, 1e-3, -0.11491286344700313)
  EXPECT("forward_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward_over_reverse();
  return wrong != 0;
}
