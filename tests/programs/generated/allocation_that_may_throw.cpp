// Shrunk from the generated program with seed 57.
extern "C" void *realloc(void *, unsigned long);
extern "C" void free(void *);
extern "C" void *memcpy(void *, const void *, unsigned long);
extern "C" double sin(double);
typedef double real;

real f1(real *x, real *y, const real *c, real a, int n) {
  real *p2 = 0;
  int size2 = 0;
  for (int i2 = 0; i2 < 2; i2++) {
    p2 = (real *)realloc(p2, ++size2 * sizeof(real));
    p2[i2] = a * (i2 ? sin(p2[i2 - 1]) : (real)1);
  }
  x[0] += 0.5 * p2[size2 - 1];
  free(p2);
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.937, -0.339, 1.448, 0.547, -0.207, 1.307, -0.461, 0.076, -0.716}, constants[] = {-1.252, 0.471, -1.121, 0.109};
int count = 1, effects;

double __enzyme_autodiff(void *, ...);

static void check_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  double result = __enzyme_autodiff((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count);
  double effects_seen = effects;
  EXPECT("reverse: memory", memory, 1e-9, -0.7020187588426319, -0.339, 1.448, 0.547, -0.207, 1.307, -0.461, 0.076)
  EXPECT("reverse: shadow", shadow, 1e-9, 0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("reverse: result", &result, 1e-9, 0.05129403110156838)
  EXPECT("reverse: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_reverse();
  return wrong != 0;
}
