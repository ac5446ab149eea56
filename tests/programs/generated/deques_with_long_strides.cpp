// Shrunk from the generated program with seed 500965.
#include <deque>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double sin(double) noexcept;
typedef double real;

real f1(real *x, real *y, const real *c, real a, int n) {
  std::deque<real> d2(2, (real)0.5);
  for (int i2 = 0; i2 < 1; i2++) d2.push_front((real)0.5), d2.push_back(a);
  std::deque<real> d3{(real)0.5, (real)0.5};
  for (int i3 = 0; i3 < 70; i3++) d3.push_back(0.98 * d3.front() + 0.02 * sin(d3.back())), d3.pop_front();
  a += 0.5 * d3.front();
  d2.pop_front();
  a += 0.5 * d2.front() * d2.back();
  std::deque<real> d4{(real)0.5, (real)0.5};
  for (int i4 = 0; i4 < 70; i4++) d4.push_back(0.98 * d4.front() + 0.02 * sin(d4.back())), d4.pop_front();
  a += 0.5 * d4.front();
  std::deque<real> d5{(real)0.5, (real)0.5};
  for (int i5 = 0; i5 < 70; i5++) d5.push_back(0.98 * d5.front() + 0.02 * sin(d5.back())), d5.pop_front();
  a += 0.5 * d5.front();
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.852, -1.177, 1.303, -0.546, -1.127, -0.478, 0.599, 0.41, 1.447}, constants[] = {1.133, 1.232, 1.496, -1.491};
int count = 2, effects;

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
  EXPECT("forward_over_reverse: memory", memory, 1e-3, -0.852, -1.177, 1.303, -0.546, -1.127, -0.478, 0.599, 0.41)
  EXPECT("forward_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("forward_over_reverse: result", &result, 1e-3, 0.0)
  EXPECT("forward_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward_over_reverse();
  return wrong != 0;
}
