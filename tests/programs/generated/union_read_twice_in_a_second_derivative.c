// Shrunk from the generated program with seed 460714.
void *memcpy(void *, const void *, unsigned long);
typedef double real;

struct Cell2 { int is_link; union { real number; real *link; } as; };
static real read2(struct Cell2 cell) { return cell.is_link ? *cell.as.link : cell.as.number; }

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Cell2 cells2[2], copy2;
  for (int k2 = 0; k2 < 2; k2++) {
    cells2[k2].is_link = x[0] >= 0.21;
    if (cells2[k2].is_link) cells2[k2].as.link = &a;
    else cells2[k2].as.number = a;
  }
  copy2 = cells2[0 & 1];
  a += 0.5 * read2(copy2);
  cells2[0 & 1] = cells2[n & 1];
  a += 0.5 * read2(copy2) * read2(cells2[1]);
  return a * a + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {0.088, -0.355, -1.146, 1.35, -1.268, 0.819, -1.308, -0.533, 0.48}, constants[] = {1.246, 0.888, -0.46, -0.228};
int count = 1, effects;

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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, 0.088, -0.355, -1.146, 1.35, -1.268, 0.819, -1.308, -0.533)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 14.266800000051205)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
