// Shrunk from the generated program with seed 640034.
void *memcpy(void *, const void *, unsigned long);
double cos(double);
typedef double real;

static const real table2[4] = {0.4, -0.9, 1.2, 0.6};
struct Term3 { const real *data; int slot; };

real f1(real *x, real *y, const real *c, real a, int n) {
  if (a < (real)0.5 + 0.13) {
    const real *q2 = 1 ? table2 : c;
    struct Term3 terms3[2] = {{q2, 0}, {x, 0}};
    for (int k3 = 0; k3 < 2; k3++) a *= cos(terms3[k3].data[terms3[k3].slot]);
    a += q2[n] * (real)0.5;
  } else {
  }
  x[0] += 0.5 * a;
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.628, -0.824, 1.007, -0.245, 0.48, 1.091, 0.215, -0.445, -0.64}, constants[] = {0.835, -0.892, -1.354, -0.341};
int count = 2, effects;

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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, -0.5665044503334808, -0.824, 1.007, -0.245, 0.48, 1.091, 0.215, -0.445)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 1.0232947425248273, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 0.3551288257283569)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
