// Shrunk from the generated program with seed 453822.
void *memcpy(void *, const void *, unsigned long);
float sinf(float);
typedef double real;
typedef float single;

struct Packed3 { single u, v; int slot; single w; };

static struct Packed3 turn3(struct Packed3 s) {
  struct Packed3 t = {s.v * s.w, sinf(s.u), 3 - s.slot, s.u};
  return t;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  for (int i2 = 0; i2 < 2; i2++) {
    struct Packed3 s3 = {(single)(real)0.5, (single)(real)0.5, i2, (single)a};
    switch (n) {
      case 0: {
        s3 = turn3(s3);
      }
      case 1: {
        break;
      }
      default: {
      }
    }
    s3 = turn3(s3);
    x[s3.slot] += 0.5 * s3.u + s3.v * s3.w;
  }
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-1.068, -1.454, -0.703, -1.134, 0.801, -1.494, -0.061, 1.439, -0.674}, constants[] = {-0.832, -0.529, -0.967, -0.576};
int count = 2, effects;

double __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  double result = __enzyme_fwddiff((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-4, -1.068, -1.454, -0.6317872306978984, -1.0627872306978985, 0.801, -1.494, -0.061, 1.439)
  EXPECT("forward: shadow", shadow, 1e-4, 0.75, -0.5, 1.625, 0.75, -1.0, 0.625, -0.875, 0.25)
  EXPECT("forward: result", &result, 1e-4, 0.75)
  EXPECT("forward: effects_seen", &effects_seen, 1e-4, 0.0)
}

int main(void) {
  check_forward();
  return wrong != 0;
}
