// Shrunk from the generated program with seed 555340.
void *memcpy(void *, const void *, unsigned long);
typedef double real;

struct Cell2 { int is_link; union { real number; real *link; } as; };
static real read2(struct Cell2 cell) { return cell.is_link ? *cell.as.link : cell.as.number; }

static real magnitude3(real u) {
  unsigned long long bits;
  memcpy(&bits, &u, 8);
  bits &= ~0ull >> 1;
  memcpy(&u, &bits, 8);
  return u;
}

struct Cell4 { int is_link; union { real number; real *link; } as; };
static real read4(struct Cell4 cell) { return cell.is_link ? *cell.as.link : cell.as.number; }

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Cell2 cells2[2], copy2;
  for (int k2 = 0; k2 < 2; k2++) {
    cells2[k2].is_link = a >= 0.21;
    if (cells2[k2].is_link) cells2[k2].as.link = &a;
    else cells2[k2].as.number = magnitude3(a + 0.17);
  }
  copy2 = cells2[0 & 1];
  a += 0.5 * read2(copy2) * read2(cells2[1]);
  struct Cell4 cells4[2], copy4;
  for (int k4 = 0; k4 < 2; k4++) {
    cells4[k4].is_link = 1;
    if (cells4[k4].is_link) cells4[k4].as.link = &a;
    else cells4[k4].as.number = (real)0.5;
  }
  copy4 = cells4[0 & 1];
  cells4[n & 1] = cells4[0 & 1];
  a += 0.5 * read4(copy4) * read4(cells4[1]);
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-1.28, -1.04, -0.676, -0.139, -1.319, -1.082, -1.128, 0.135, -0.455}, constants[] = {1.457, 0.654, -1.248, -1.102};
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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, -1.28, -1.04, -0.676, -0.139, -1.319, -1.082, -1.128, 0.135)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 0.822628125000946)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
