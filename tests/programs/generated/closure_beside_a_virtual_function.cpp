// Shrunk from the generated program with seed 400727.
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double sin(double) noexcept;
extern "C" double cos(double) noexcept;
typedef double real;

struct Left3 { real l = 0.4; virtual real left(real u) { return l *= cos(u); } };
struct Right3 { int slot = 1; real r = 0.6; virtual real at(real u, real v) const { return r * u + v; } };

struct Both3 : Left3, Right3 {
  real at(real u, real v) const override { return l * (u * (real)0.5 - 0.5 * (real)0.5); }
};

struct Closure4 { real (*run)(void *, real); void *context; };
static real scale4(void *context, real u) { return *(real *)context *= cos(u); }
static real shift4(void *context, real u) { return *(real *)context + u; }

real f1(real *x, real *y, const real *c, real a, int n) {
  real saved2[4], *p2 = x;
  memcpy(saved2, p2, sizeof saved2);
  Both3 both3;
  Right3 plain3, *right3 = 1 ? &both3 : &plain3;
  both3.left((real)0.5), right3->r = (real)0.5;
  a = sin(right3->at((real)0.5, (real)0.5));
  a += 0.5 * p2[0];
  memcpy(p2, saved2, 2 * sizeof(real));
  struct Closure4 closure4 = {n < 2 ? scale4 : shift4, &x[0]};
  real r4 = closure4.run(closure4.context, (real)0.5);
  a += 0.5 * r4;
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {-0.316, 1.263, 1.083, 1.465, -0.809, -1.357, 1.076, -0.228, -1.062}, constants[] = {-0.826, 0.162, -0.477, 1.484};
int count = 1, effects;

struct both __enzyme_autodiff(void *, ...);

static void check_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_autodiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count);
  double effects_seen = effects;
  EXPECT("reverse: memory", memory, 1e-9, -0.2773160895573578, 1.263, 1.083, 1.465, -0.809, -1.357, 1.076, -0.228)
  EXPECT("reverse: shadow", shadow, 1e-9, 1.1275825618903728, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("reverse: result.value", &result.value, 1e-9, 0.3516709776106606)
  EXPECT("reverse: result.derivative", &result.derivative, 1e-9, 0.0)
  EXPECT("reverse: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_reverse();
  return wrong != 0;
}
