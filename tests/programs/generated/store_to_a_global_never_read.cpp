// Shrunk from the generated program with seed 430615.
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
typedef double real;

static __thread real scratch2[4];

real f1(real *x, real *y, const real *c, real a, int n) {
  for (int k2 = 0; k2 < 4; k2++) scratch2[k2] = (real)0.5;
  (a < (real)0.5 + 0.13 ? scratch2 : x)[0] = x[0];
  a += 0.5 * scratch2[0];
  return x[0] * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-1.398, 0.085, -0.837, 0.15, -0.818, 0.317, -1.034, -0.638, -0.447}, constants[] = {-0.814, -0.191, -0.2, 0.321};
int count = 1, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 1, shadow + 1, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, -1.398, 0.085, -0.837, 0.15, -0.818, 0.317, -1.034, -0.638)
  EXPECT("forward: shadow", shadow, 1e-9, 0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("forward: result.value", &result.value, 1e-9, -0.19899999999999995)
  EXPECT("forward: result.derivative", &result.derivative, 1e-9, 0.375)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_forward();
  return wrong != 0;
}
