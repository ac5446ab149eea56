// Shrunk from the generated program with seed 401137.
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
typedef double real;

struct Tagged2 { long tag; real w; };
static struct Tagged2 make2(real u, real v, int n) { struct Tagged2 s = {n, u * (real)0.5 - 0.5 * (real)0.5}; return s; }

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Tagged2 all2[4];
  for (int k2 = 0; k2 < 4; k2++) all2[k2] = make2(a, (real)0.5, 3 - k2);
  int i3 = 0;
  if (1) goto second3;
  first3: {
  }
  second3: {
    std::unordered_map<int, real> m4;
    for (int i4 = 0; i4 < 5 * 1; i4++) m4[7 * i4 % 17] += 0.5 * (all2[(i4 & 3)].w * a);
    all2[0] = all2[i3];
    m4[(int)all2[1].tag] = (real)0.5;
    for (const auto &entry4 : m4) x[0] += 0.0625 * entry4.second;
  }
  if (++i3 < 2) goto first3;
  a += 0.5 * all2[all2[0].tag].w;
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {0.499, 0.428, -0.351, -0.408, 0.23, -0.491, 1.108, 0.11, 0.03}, constants[] = {-1.123, 0.599, 0.011, 1.46};
int count = 3, effects;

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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, 0.5592968750000001, 0.428, -0.351, -0.408, 0.23, -0.491, 1.108, 0.11)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 0.3515624999997011)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
