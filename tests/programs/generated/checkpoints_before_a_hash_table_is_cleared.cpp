// From the generated program with seed 461497.
#include <array>
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double sin(double) noexcept;
extern "C" double cos(double) noexcept;
typedef double real;

void (__enzyme_checkpoint)(int);
int length1 = 11;

real f1(real *x, real *y, const real *c, real a, int n) {
  std::unordered_map<int, real> m2;
  for (int i2 = 0; i2 < 5 * ((3 - n) + 1); i2++) m2[7 * i2 % 17] += 0.5 * (c[2] - 0.5 * y[(i2 & 3)]);
  std::array<real, 4> t3{(sin(y[1]) - 0.5 * (x[3] * a)), x[0], (sin(y[n]) * m2.at(0)), (real)0.3}, old3 = t3;
  std::unordered_map<int, real> m4;
  for (int i4 = 0; i4 < 5 * ((3 - ((3 + 2) & 3)) + 1); i4++) m4[7 * i4 % 17] += 0.5 * ((c[(i4 & 3)] * t3.data()[(i4 & 3)]) * (y[(i4 & 3)] * c[(i4 & 3)]));
  t3.swap(old3);
  for (const auto &entry4 : m4) t3.data()[0] += 0.0625 * entry4.second;
  m2.erase(7);
  a += 0.5 * t3[3] * old3.back();
  m2.erase(7);
  for (const auto &entry2 : m2) a += 0.0625 * entry2.second;
  std::array<real, 4> t5{sin((real)-0.7), sin(((real)-0.7 / (2 + cos(a)))), (real)0.3, (real)2}, old5 = t5;
  y[3] = ((-x[1]) / (2 + cos((-old5[1]))));
  x[((n + 1) & 3)] += 0.5 * t5[(3 - n)] * old5.back();
  real own1[4] = {y[0], a, x[n], c[2]}, *now1 = x, *next1 = own1, *old1;
  for (int t1 = 0, n1 = length1; t1 * t1 < n1 * n; t1++) {
    __enzyme_checkpoint(n);
    for (int i1 = t1 & 3; i1 <= n; i1++) next1[i1] = sin(now1[3 - i1] + 0.5 * a * y[t1 & 3]);
    a = 0.5 * a + 0.25 * now1[t1 & 3] * c[n];
    old1 = now1, now1 = next1, next1 = old1;
  }
  y[n] *= a;
  return a * now1[n];
}

#include "shrunk.h"
double inputs[] = {-1.437, 0.767, -0.15, 0.837, 0.982, -0.806, 0.043, 1.014, -1.164}, constants[] = {-1.142, 0.281, -1.199, -1.001};
int count = 3, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, -2.0812176872376913, 0.05231309104362648, -0.6545749866351219, 0.03998229844369405, 0.982, -0.806, 0.043, -0.11709285729209355)
  EXPECT("forward: shadow", shadow, 1e-9, 0.75, 0.6913741060026328, 0.9393422999784458, 1.8151923545727935, -1.0, 0.625, -0.875, 0.17100868709796602)
  EXPECT("forward: result.value", &result.value, 1e-9, 0.018028221660249387)
  EXPECT("forward: result.derivative", &result.derivative, 1e-9, 0.8042627004077607)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

struct both __enzyme_autodiff(void *, ...);

static void check_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_autodiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count);
  double effects_seen = effects;
  EXPECT("reverse: memory", memory, 1e-9, -2.0812176872376913, 0.05231309104362648, -0.6545749866351219, 0.03998229844369405, 0.982, -0.806, 0.043, -0.11709285729209355)
  EXPECT("reverse: shadow", shadow, 1e-9, 0.9357356732448749, -0.5265958889830474, 0.4600317674762495, 0.7588921813319494, -1.3209771640597854, 1.0448099171974803, -0.8782210286476061, -0.0053034160623911435)
  EXPECT("reverse: result.value", &result.value, 1e-9, 0.018028221660249387)
  EXPECT("reverse: result.derivative", &result.derivative, 1e-9, 0.3394186279930332)
  EXPECT("reverse: effects_seen", &effects_seen, 1e-9, 0.0)
}

struct lanes { double lane[3]; };
struct lanes __enzyme_fwddiff_lanes(void *, ...);

static void check_vector_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadows[][8] = {{0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, {-0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5}, {1.25, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5, 0.75}};
  struct lanes result = __enzyme_fwddiff_lanes((void *)f1, enzyme_width, 3, enzyme_dup, memory, shadows[0], shadows[1], shadows[2], enzyme_dup, memory + 4, shadows[0] + 4, shadows[1] + 4, shadows[2] + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, 0.75, -0.5, count);
  double effects_seen = effects;
  EXPECT("vector_forward: memory", memory, 1e-9, -2.0812176872376913, 0.05231309104362648, -0.6545749866351219, 0.03998229844369405, 0.982, -0.806, 0.043, -0.11709285729209355)
  EXPECT("vector_forward: shadows[0]", shadows[0], 1e-9, 0.75, 0.6913741060026328, 0.9393422999784458, 1.8151923545727935, -1.0, 0.625, -0.875, 0.17100868709796602)
  EXPECT("vector_forward: shadows[1]", shadows[1], 1e-9, -0.5, 0.7105562185198784, -0.15391322935465052, -1.2882529608558082, 0.625, -0.875, 0.25, -0.19547852427697973)
  EXPECT("vector_forward: shadows[2]", shadows[2], 1e-9, 1.25, 0.9592820906752979, -0.04923554355815843, 0.9813521040047595, -0.875, 0.25, 1.5, -0.04294426462059921)
  EXPECT("vector_forward: result.lane", result.lane, 1e-9, 0.8042627004077607, -0.5799996443820514, 0.44017555981934486)
  EXPECT("vector_forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_forward();
  check_reverse();
  check_vector_forward();
  return wrong != 0;
}
