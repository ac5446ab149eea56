// Shrunk from the generated program with seed 144.
#include <variant>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double sin(double) noexcept;
typedef double real;

struct Read2 {
  real operator()(int n) const { return 0.25 * n; }
  real operator()(real u) const { return sin(u); }
  real operator()(real *p) const { return *p; }
};

real f1(real *x, real *y, const real *c, real a, int n) {
  std::variant<int, real, real *> v2 = (real)0.5, w2 = &a;
  if (0) v2.swap(w2);
  v2 = w2;
  a += 0.5 * std::visit(Read2(), v2) * std::visit(Read2(), w2);
  return x[0] * a + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.373, 0.307, 0.57, -0.763, -1.047, 0.707, 0.723, 0.073, 0.902}, constants[] = {-0.683, -0.822, 0.561, 1.475};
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
  EXPECT("forward_over_forward: memory", memory, 1e-3, -0.373, 0.307, 0.57, -0.763, -1.047, 0.707, 0.723, 0.073)
  EXPECT("forward_over_forward: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("forward_over_forward: result", &result, 1e-3, 3.4402499999586222)
  EXPECT("forward_over_forward: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward_over_forward();
  return wrong != 0;
}
