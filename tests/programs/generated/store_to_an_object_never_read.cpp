// Shrunk from the generated program with seed 101072.
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double sin(double) noexcept;
extern "C" double cos(double) noexcept;
typedef double real;

struct Left2 { real l = 0.4; virtual real left(real u) { return l *= cos(u); } };
struct Right2 { int slot = 1; real r = 0.6; virtual real at(real u, real v) const { return r * u + v; } };

struct Both2 : Left2, Right2 {
  real at(real u, real v) const override { return l * (u * (real)0.5 - 0.5 * (real)0.5); }
};

real f1(real *x, real *y, const real *c, real a, int n) {
  Both2 both2;
  Right2 plain2, *right2 = a < c[n] + 0.13 ? &both2 : &plain2;
  both2.left((real)0.5), right2->r = a;
  x[0] = sin(right2->at((real)0.5, (real)0.5));
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-1.069, -0.522, -0.574, 0.155, -0.273, 0.679, 0.602, 1.467, 0.41}, constants[] = {-1.237, -0.299, -0.465, -1.064};
int count = 3, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, 0.6480338295356072, -0.522, -0.574, 0.155, -0.273, 0.679, 0.602, 1.467)
  EXPECT("forward: shadow", shadow, 1e-9, 0.5712086638215463, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("forward: result.value", &result.value, 1e-9, 0.705)
  EXPECT("forward: result.derivative", &result.derivative, 1e-9, 0.75)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_forward();
  return wrong != 0;
}
