// Shrunk from the generated program with seed 269.
void *memcpy(void *, const void *, unsigned long);
typedef double real;

static void flip3(real *p) {
  ((unsigned char *)p)[7] ^= 0x80;
}

static void flip4(real *p) {
  ((unsigned char *)p)[7] ^= 0x80;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  y[((n + 1) & 3)] += 0.5 * (-(x[1] * (real)2));
  for (int i2 = 0; i2 < 3; i2++) {
    for (int j2 = i2; j2 < 4; j2++) {
      flip3(&x[i2]);
    }
  }
  flip4(&y[n]);
  return a * y[1] + y[((int)(1.37 * x[3]) & 3)];
}

#include "shrunk.h"
double inputs[] = {-0.793, -1.154, -1.045, -0.003, -0.512, 0.507, 1.306, -1.4, -1.322}, constants[] = {1.217, -0.616, 0.594, -0.051};
int count = 1, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, -0.793, 1.154, -1.045, -0.003, -0.512, -0.507, 2.46, -1.4)
  EXPECT("forward: shadow", shadow, 1e-9, 0.75, 0.5, 1.25, 0.375, -1.0, -0.625, -0.375, 0.25)
  EXPECT("forward: result.value", &result.value, 1e-9, 0.158254)
  EXPECT("forward: result.derivative", &result.derivative, 1e-9, -0.9342499999999999)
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
  EXPECT("reverse: memory", memory, 1e-9, -0.793, 1.154, -1.045, -0.003, -0.512, -0.507, 2.46, -1.4)
  EXPECT("reverse: shadow", shadow, 1e-9, 0.75, 1.375, 1.25, 0.375, 0.0, 0.6970000000000001, -0.875, 0.25)
  EXPECT("reverse: result.value", &result.value, 1e-9, 0.158254)
  EXPECT("reverse: result.derivative", &result.derivative, 1e-9, -0.507)
  EXPECT("reverse: effects_seen", &effects_seen, 1e-9, 0.0)
}

double __enzyme_fwddiff_nested(void *, ...), __enzyme_autodiff_nested(void *, ...);

static double inner(double *memory, double *shadow, double a) {
  return 1.5 * __enzyme_autodiff_nested((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, a, count);
}

static void check_reverse_over_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, seeds[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, second[8] = {0};
  double result = __enzyme_autodiff_nested((void *)inner, memory, second, shadow, seeds, inputs[8]);
  double effects_seen = effects;
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, -0.793, 1.154, -1.045, -0.003, -0.512, -0.507, 2.46, -1.4)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, -1.4999999999876223, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, -0.6250000000040945)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward();
  check_reverse();
  check_reverse_over_reverse();
  return wrong != 0;
}
