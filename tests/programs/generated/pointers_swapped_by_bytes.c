// Shrunk from the generated program with seed 100070.
// flags: -fsanitize=address
void *memcpy(void *, const void *, unsigned long);
typedef double real;

struct Record2 { unsigned flag : 1, slot : 2; real *link; real w; };

static void exchange2(void *left, void *right, unsigned long size) {
  char *a = (char *)left, *b = (char *)right;
  while (size--) { char old = *a; *a++ = *b; *b++ = old; }
}

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Record2 s2 = {1, 2, x, (real)0.5}, t2 = {0, 1, x, (real)0.5};
  if (1) exchange2(&s2, &t2, sizeof s2);
  s2.link[t2.slot] += 0.5 * s2.w * t2.link[s2.slot];
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {0.059, -0.767, 0.061, 0.982, 0.014, -0.993, -1.442, 0.195, -0.868}, constants[] = {-1.065, 0.233, -1.052, -0.788};
int count = 1, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, 0.059, -0.767, -0.13075, 0.982, 0.014, -0.993, -1.442, 0.195)
  EXPECT("forward: shadow", shadow, 1e-9, 0.75, -0.5, 1.125, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("forward: result.value", &result.value, 1e-9, 0.066)
  EXPECT("forward: result.derivative", &result.derivative, 1e-9, 0.75)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_forward();
  return wrong != 0;
}
