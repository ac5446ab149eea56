// Shrunk from the generated program with seed 460352.
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
typedef double real;

struct Carrier4 { int slot; real w; };
struct Mixed5 { int tag; real w; real *link; char name[3]; real v[4]; };

static struct Mixed5 step5(struct Mixed5 s, real u) {
  s.tag = (s.tag + 1) & 3;
  return s;
}

real f1(real *x, real *y, const real *c, real a, int n) {
  std::unordered_map<int, real> m2;
  for (int i2 = 0; i2 < 5 * 1; i2++) m2[7 * i2 % 17] += 0.5 * (real)0.5;
  real *p3 = new real(c[0]);
  try {
    if ((*p3) < (real)0.5 + 0.13) throw Carrier4{n, x[0]};
    m2[n] = (real)0.5;
    if (1) throw Carrier4{0, (real)0.5};
  } catch (Carrier4 &caught4) {
    struct Mixed5 s5 = {((caught4.slot + 0) & 3), (real)0.5, x, "ab", {(real)0.5, (real)0.5}}, t5 = step5(s5, (real)0.5);
    a += 0.5 * t5.w + s5.v[t5.tag];
    a += 0.5 * caught4.w;
  }
  a += 0.5 * *p3;
  delete p3;
  for (const auto &entry2 : m2) a += 0.0625 * entry2.second;
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {1.297, 0.164, -0.387, -1.177, 1.388, 0.997, -0.511, 0.701, 1.123}, constants[] = {-0.378, -0.075, -0.042, -0.546};
int count = 3, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, 1.297, 0.164, -0.387, -1.177, 1.388, 0.997, -0.511, 0.701)
  EXPECT("forward: shadow", shadow, 1e-9, 0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25)
  EXPECT("forward: result.value", &result.value, 1e-9, 1.7053125)
  EXPECT("forward: result.derivative", &result.derivative, 1e-9, 0.9375)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

int main(void) {
  check_forward();
  return wrong != 0;
}
