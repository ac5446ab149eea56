// Shrunk from the generated program with seed 10.
// flags: -fsanitize=address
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
  std::variant<int, real, real *> v2 = a, w2 = &a;
  if (1) v2.swap(w2);
  x[0] += 0.5 * std::visit(Read2(), v2) * std::visit(Read2(), w2);
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.035, -0.7, 0.183, -0.265, -1.472, 1.061, -1.036, -0.217, 0.193}, constants[] = {-1.006, 0.832, -0.283, 1.269};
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
  EXPECT("forward_over_reverse: memory", memory, 1e-3, -0.01649090884705003, -0.7, 0.183, -0.265, -1.472, 1.061, -1.036, -0.217)
  EXPECT("forward_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("forward_over_reverse: result", &result, 1e-3, 1.0832896677453325)
  EXPECT("forward_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward_over_reverse();
  return wrong != 0;
}
