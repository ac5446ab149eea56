// Shrunk from the generated program with seed 657.
// flags: -fsanitize=address
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" int printf(const char *, ...);
extern "C" double sin(double) noexcept;
extern "C" double cos(double) noexcept;
extern "C" double tanh(double) noexcept;
typedef double real;

struct Failure {};
int failing;
struct Owner1 { real *data = new real[4](); ~Owner1() { delete[] data; } };
__attribute__((noinline)) real checked1(real u) { return failing ? throw Failure() : sin(u); }
struct Closure2 { real (*run)(void *, real); void *context; };
static real scale2(void *context, real u) { return *(real *)context *= cos(u); }
static real shift2(void *context, real u) { return *(real *)context + u; }

struct Pair3 {
  real first, second;
  real left(real u, real v) const { return u * first - 0.5 * v; }
  real right(real u, real v) const { return u * second - v; }
};

struct Left4 { real l = 0.4; virtual real left(real u) { return l *= cos(u); } };
struct Right4 { int slot = 1; real r = 0.6; virtual real at(real u, real v) const { return r * u + v; } };

struct Both4 : Left4, Right4 {
  real at(real u, real v) const override { return l * (u * r - 0.5 * (real)0.3); }
};

real f1(real *x, real *y, const real *c, real a, int n) {
  Owner1 owner;
  struct Closure2 closure2 = {3 < 2 ? scale2 : shift2, &x[1]};
  Pair3 pair3{tanh((c[n] + owner.data[n])), sin(a)};
  real Pair3::*field3 = (3 - n) < 2 ? &Pair3::first : &Pair3::second;
  auto method3 = y[(3 - 0)] < owner.data[n] + 0.13 ? &Pair3::left : &Pair3::right;
  if (y[n] < ((pair3.*field3) + c[n]) + 0.13) a = checked1(a);
  y[3] += 0.5 * x[2];
  a += 0.5 * (pair3.*method3)(owner.data[n], (y[n] * (c[n] * a)));
  a = (y[3] + (a * (real)1.1));
  real r2 = closure2.run(closure2.context, (y[n] + sin(y[1])));
  owner.data[3] += 0.5 * r2;
  Both4 both4;
  Right4 plain4, *right4 = (3 - (3 - n)) < 2 ? &both4 : &plain4;
  both4.left(owner.data[1]), right4->r = c[n];
  a += 0.5 * c[3];
  a /= 2 + sin((real)1.1);
  y[n] = sin(right4->at(owner.data[2], (a * ((real)-0.7 + a))));
  owner.data[1] = (owner.data[3] - 0.5 * y[0]);
  return checked1(owner.data[n] * (-(y[2] + a)) + ((c[n] + y[3]) - 0.5 * y[n]));
}

#include "shrunk.h"
double inputs[] = {1.437, 0.348, -0.545, 0.425, -1.196, -1.29, 1.235, 0.427, -1.213}, constants[] = {-0.091, -0.195, 1.45, -0.46};
int count = 2, effects;

double __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  double result = __enzyme_fwddiff((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, 1.437, 0.348, -0.545, 0.425, -1.196, -1.29, 0.04837968337263208, 0.15449999999999997)
  EXPECT("forward: shadow", shadow, 1e-9, 0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.08050238017094831, 0.875)
  EXPECT("forward: result", &result, 1e-9, -0.00870741426277198)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

double __enzyme_autodiff(void *, ...);

static void check_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  double result = __enzyme_autodiff((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count);
  double effects_seen = effects;
  EXPECT("reverse: memory", memory, 1e-9, 1.437, 0.348, -0.545, 0.425, -1.196, -1.29, 0.04837968337263208, 0.15449999999999997)
  EXPECT("reverse: shadow", shadow, 1e-9, 0.75, -0.5, 1.4945290236930588, 0.375, -1.0, 0.625, 0.18568184377193808, 0.4890580473861177)
  EXPECT("reverse: result", &result, 1e-9, 0.010018660149600418)
  EXPECT("reverse: effects_seen", &effects_seen, 1e-9, 0.0)
}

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
  EXPECT("split: memory", memory, 1e-9, 1.437, 0.348, -0.545, 0.425, -1.196, -1.29, 0.04837968337263208, 0.15449999999999997)
  EXPECT("split: half.value", &half.value, 1e-9, 0.9999547438462735)
  EXPECT("split: first", first, 1e-9, 0.75, -0.5, 1.4945290236930588, 0.375, -1.0, 0.625, 0.18568184377193808, 0.4890580473861177)
  EXPECT("split: shadow", shadow, 1e-9, -0.5, 1.25, 1.0838594450934, -1.0, 0.625, -0.875, -0.05435690034575303, 1.4177188901868)
  EXPECT("split: results", results, 1e-9, 0.010018660149600418, -0.0029328840143287038)
  EXPECT("split: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  failing = 1;
  try {
    check_forward();
    wrong = printf("WRONG forward: no exception\n");
  } catch (Failure &) {
  }
  failing = 0;
  check_forward();
  failing = 1;
  try {
    check_reverse();
    wrong = printf("WRONG reverse: no exception\n");
  } catch (Failure &) {
  }
  failing = 0;
  check_reverse();
  failing = 1;
  try {
    check_split();
    wrong = printf("WRONG split: no exception\n");
  } catch (Failure &) {
  }
  failing = 0;
  check_split();
  return wrong != 0;
}
