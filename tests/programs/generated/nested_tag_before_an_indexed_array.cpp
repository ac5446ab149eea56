// Shrunk from the generated program with seed 652949.
#include <complex>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double cos(double) noexcept;
typedef double real;

struct View4 { real *data; real scale; };
static real use4(struct View4 s, int n) { return s.data[n] *= cos(s.scale); }
struct Mixed3 { int tag; real w; real *link; char name[3]; real v[4]; };

static struct Mixed3 step3(struct Mixed3 s, real u) {
  struct View4 s4 = {s.v, (real)0.5}, t4;
  memcpy(&t4, &s4, sizeof s4);
  real r4 = use4(t4, s.tag);
  u += 0.5 * r4;
  s.tag = (s.tag + 1) & 3;
  return s;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  std::complex<real> z2 = std::complex<real>(a, a + 0.31);
  struct Mixed3 s3 = {0, (real)0.5, x, "ab", {(real)0.5, z2.real()}}, t3 = step3(s3, (real)0.5);
  s3 = t3;
  s3 = t3;
  x[0] += 0.5 * t3.w + s3.v[t3.tag];
  a += 0.5 * z2.real() - 0.25 * z2.imag();
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {0.351, -1.274, 0.878, -1.468, -0.552, 0.381, 1.01, 0.302, -0.929}, constants[] = {1.089, -0.438, 1.294, 0.929};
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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, -0.32800000000000007, -1.274, 0.878, -1.468, -0.552, 0.381, 1.01, 0.302)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 0.0)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
