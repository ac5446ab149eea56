// Shrunk from the generated program with seed 200064.
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
typedef double real;

real f1(real *x, real *y, const real *c, real a, int n) {
  std::unordered_map<int, real> m2;
  for (int i2 = 0; i2 < 5 * 1; i2++) m2[7 * i2 % 17] += 0.5 * x[0];
  for (const auto &entry2 : m2) x[0] += 0.0625 * entry2.second;
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {0.26, 0.8, -1.292, 0.217, -0.437, -1.242, 0.309, 1.107, 0.61}, constants[] = {0.754, -0.239, 0.377, -0.061};
int count = 3, effects;

double __enzyme_fwddiff_nested(void *, ...), __enzyme_autodiff_nested(void *, ...);

static double inner(double *memory, double *shadow, double a) {
  return 1.0 * __enzyme_fwddiff_nested((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, a, 1.5, count);
}

static void check_forward_over_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, tangent[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, second[8] = {0};
  double result = __enzyme_fwddiff_nested((void *)inner, memory, tangent, shadow, second, inputs[8], 1.5);
  double effects_seen = effects;
  EXPECT("forward_over_forward: memory", memory, 1e-3, 0.300625, 0.8, -1.292, 0.217, -0.437, -1.242, 0.309, 1.107)
  EXPECT("forward_over_forward: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("forward_over_forward: result", &result, 1e-3, 0.0)
  EXPECT("forward_over_forward: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward_over_forward();
  return wrong != 0;
}
