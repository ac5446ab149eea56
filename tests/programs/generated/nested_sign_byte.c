// Shrunk from the generated program with seed 40.
// flags: -fsanitize=address
void *memcpy(void *, const void *, unsigned long);
typedef double real;

static void flip2(real *p) {
  ((unsigned char *)p)[7] ^= 0x80;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  flip2(&x[0]);
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {0.674, -0.403, 0.004, 0.467, 0.343, -0.745, 0.528, 0.322, -0.361}, constants[] = {-0.676, 0.126, -0.947, 0.926};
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
  EXPECT("forward_over_forward: memory", memory, 1e-3, -0.674, -0.403, 0.004, 0.467, 0.343, -0.745, 0.528, 0.322)
  EXPECT("forward_over_forward: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("forward_over_forward: result", &result, 1e-3, 0.0)
  EXPECT("forward_over_forward: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward_over_forward();
  return wrong != 0;
}
