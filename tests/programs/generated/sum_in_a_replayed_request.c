// Shrunk from the generated program with seed 420972.
#include <emmintrin.h>
void *malloc(unsigned long);
void free(void *);
void *memcpy(void *, const void *, unsigned long);
double sin(double);
double cos(double);
typedef double real;

struct Mixed2 { int tag; real w; real *link; char name[3]; real v[4]; };

static struct Mixed2 step2(struct Mixed2 s, real u) {
  s.tag = (s.tag + 1) & 3;
  return s;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Mixed2 s2 = {0, (real)0.5, x, "ab", {((real)0.5 / (2 + cos(a))), (real)0.5}}, t2 = step2(s2, (real)0.5);
  __m128d v3 = _mm_loadu_pd(s2.v + 0 % 3);
  for (int i4 = 0; i4 < 2; i4++) {
    int *slots4 = (int *)malloc(4 * sizeof(real));
    for (int k4 = 0; k4 < 4; k4++) slots4[k4] = (k4 + i4) & 3;
    int slot4 = slots4[0];
    free(slots4);
    real *p4 = (real *)malloc(4 * sizeof(real));
    for (int k4 = 0; k4 < 4; k4++) p4[k4] = _mm_cvtsd_f64(v3);
    a += 0.5 * p4[slot4] * p4[i4];
    free(p4);
  }
  t2.link[0] += 0.5 * _mm_cvtsd_f64(_mm_add_sd(v3, _mm_unpackhi_pd(v3, v3)));
  a += 0.5 * t2.w + s2.v[t2.tag];
  for (int i5 = 0; i5 < 2; i5++) {
    a /= 2 + sin(a);
  }
  return a * x[n] + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.155, 0.735, -1.168, 1.354, -0.75, -0.913, -1.395, -0.185, 0.013}, constants[] = {-0.482, -0.292, -1.439, -0.385};
int count = 1, effects;

struct taped { void *tape; double value; };
struct taped __enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);

static void check_split(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, seeds[] = {-0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5}, first[8], outputs[8], results[2];
  struct taped half = __enzyme_augmentfwd((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count);
  memcpy(outputs, memory, sizeof memory);
  memcpy(memory, seeds, sizeof memory);
  results[0] = __enzyme_reverse((void *)f1, enzyme_nofree, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count, 1.0, half.tape);
  memcpy(first, shadow, sizeof shadow);
  memcpy(shadow, seeds, sizeof shadow);
  results[1] = __enzyme_reverse((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count, 1.0, half.tape);
  memcpy(memory, outputs, sizeof memory);
  double effects_seen = effects;
  EXPECT("split: memory", memory, 1e-9, 0.17833568058861246, 0.735, -1.168, 1.354, -0.75, -0.913, -1.395, -0.185)
  EXPECT("split: half.value", &half.value, 1e-9, 0.5937242184072692)
  EXPECT("split: first", first, 1e-9, 0.75, -0.3724840565887494, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("split: shadow", shadow, 1e-9, -0.5, 1.3775159434112505, 0.375, -1.0, 0.625, -0.875, 0.25, 1.5)
  EXPECT("split: results", results, 1e-9, 0.08299178899536763, 0.08254038739225095)
  EXPECT("split: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_split();
  return wrong != 0;
}
