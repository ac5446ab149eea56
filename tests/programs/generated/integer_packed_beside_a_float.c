// Shrunk from the generated program with seed 410198.
void *malloc(unsigned long);
void free(void *);
void *memcpy(void *, const void *, unsigned long);
float sinf(float);
typedef double real;
typedef float single;

struct Arena2 { char *base; unsigned long used; };

static void *take2(struct Arena2 *arena, unsigned long size) {
  void *start = arena->base + arena->used;
  arena->used += (size + 15) & ~15ul;
  return start;
}

struct Packed3 { single u, v; int slot; single w; };

static struct Packed3 turn3(struct Packed3 s) {
  struct Packed3 t = {s.v * s.w, sinf(s.u), 3 - s.slot, s.u};
  return t;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Arena2 arena2 = {(char *)malloc(256), 0};
  for (int i2 = 0; i2 < 2; i2++) {
    int *slot2 = (int *)take2(&arena2, (1 + 4 * i2) * sizeof(int));
    real *p2 = (real *)take2(&arena2, 4 * sizeof(real));
    *slot2 = i2;
    for (int k2 = 0; k2 < 4; k2++) p2[k2] = a;
    struct Packed3 s3 = {(single)(real)0.5, (single)(real)0.5, (*slot2), (single)a};
    s3 = turn3(s3);
    x[s3.slot] += 0.5 * s3.u + s3.v * s3.w;
    a += 0.25 * p2[*slot2];
    arena2.used = 0;
  }
  free(arena2.base);
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-1.227, 0.964, 0.25, -0.955, 1.072, -0.739, 0.598, -1.378, -0.401}, constants[] = {0.299, 1.389, 1.007, -0.579};
int count = 1, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-4, -1.227, 0.964, 0.3644002693021015, -0.8155372306978985, 1.072, -0.739, 0.598, -1.378)
  EXPECT("forward: shadow", shadow, 1e-4, 0.75, -0.5, 1.71875, 0.75, -1.0, 0.625, -0.875, 0.25)
  EXPECT("forward: result.value", &result.value, 1e-4, 0.18671875000000004)
  EXPECT("forward: result.derivative", &result.derivative, 1e-4, 1.171875)
  EXPECT("forward: effects_seen", &effects_seen, 1e-4, 0.0)
}

int main(void) {
  check_forward();
  return wrong != 0;
}
