// Shrunk from the generated program with seed 440171.
void *memcpy(void *, const void *, unsigned long);
double sin(double);
typedef double real;

static real odd3(real *p, const real *q, real u, int n);
struct Tagged4 { long tag; real w; };
static struct Tagged4 make4(real u, real v, int n) { struct Tagged4 s = {n, u * (real)0.5 - 0.5 * (real)0.5}; return s; }
struct Mixed5 { int tag; real w; real *link; char name[3]; real v[4]; };

static struct Mixed5 step5(struct Mixed5 s, real u) {
  s.v[s.tag] -= 0.25 * (real)0.5;
  s.tag = (s.tag + 1) & 3;
  return s;
}

static real even3(real *p, const real *q, real u, int n) {
  real local[4] = {u, p[n], q[n], u * (real)0.5 + (real)0.5};
  if (n > 0) p[n] = sin(odd3(local, p, u, n - 1));
  return local[0] * local[n];
}

static real odd3(real *p, const real *q, real u, int n) {
  struct Tagged4 all4[4];
  for (int k4 = 0; k4 < 4; k4++) all4[k4] = make4((real)0.5, (real)0.5, 3 - k4);
  struct Mixed5 s5 = {(int)all4[1].tag, (real)0.5, p, "ab", {(real)0.5, q[0]}}, t5 = step5(s5, (real)0.5);
  u += 0.5 * t5.w + s5.v[t5.tag];
  u += 0.5 * all4[all4[0].tag].w;
  return n > 0 ? even3(p, q, u, n - 1) : u;
}

real f2(real *x, real *y, const real *c, real a, int n) {
  real r3 = even3(x, c, (real)0.5, n);
  a += 0.5 * r3;
  return a * (real)0.5 + (real)0.5;
}

real (*target1)(real *, real *, const real *, real, int) = f2;

#include "shrunk.h"
double inputs[] = {1.418, 0.329, 0.45, -1.143, -1.401, 0.082, 0.499, -0.037, -0.159}, constants[] = {-1.052, -0.899, 1.238, 0.206};
int count = 1, effects;

double __enzyme_fwddiff_nested(void *, ...), __enzyme_autodiff_nested(void *, ...);

static double inner(double *memory, double *shadow, double a) {
  return 1.0 * __enzyme_autodiff_nested((void *)target1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, a, count);
}

static void check_forward_over_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, tangent[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, second[8] = {0};
  double result = __enzyme_fwddiff_nested((void *)inner, memory, tangent, shadow, second, inputs[8], 1.5);
  double effects_seen = effects;
  EXPECT("forward_over_reverse: memory", memory, 1e-3, 1.418, 0.6816387600233341, 0.45, -1.143, -1.401, 0.082, 0.499, -0.037)
  EXPECT("forward_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("forward_over_reverse: result", &result, 1e-3, 0.0)
  EXPECT("forward_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward_over_reverse();
  return wrong != 0;
}
