// Shrunk from the generated program with seed 581738.
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" void qsort(void *, unsigned long, unsigned long, int (*)(const void *, const void *));
typedef double real;

struct Item3 { int key; real w; real *link; };

static int order3(const void *left, const void *right) {
  return ((const struct Item3 *)left)->key - ((const struct Item3 *)right)->key;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  std::unordered_map<int, real> m2;
  for (int i2 = 0; i2 < 5 * 1; i2++) m2[7 * i2 % 17] += 0.5 * a;
  for (const auto &entry2 : m2) a += 0.0625 * entry2.second;
  struct Item3 items3[3] = {{3 * 0, (real)0.5, &a}, {4, (real)0.5, &a}, {2, (real)0.5, &x[0]}};
  qsort(items3, 3, sizeof *items3, order3);
  *items3[0].link += 0.5 * items3[1].w * items3[2].w;
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {1.475, 0.447, 1.222, -0.373, -0.609, -1.383, 1.459, 0.552, 0.891}, constants[] = {1.264, -1.28, 0.659, -0.269};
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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, 1.475, 0.447, 1.222, -0.373, -0.609, -1.383, 1.459, 0.552)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 0.0)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
