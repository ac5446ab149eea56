// Shrunk from the generated program with seed 430600.
// flags: -fsanitize=address
#include <list>
#include <stdarg.h>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double sin(double) noexcept;
typedef double real;

static void format3(const char *kinds, ...) {
  va_list list;
  va_start(list, kinds);
  real u = 0.5;
  for (; *kinds; kinds++) {
    if (*kinds == 'i') u += 0.25 * va_arg(list, int);
    else if (*kinds == 'd') u *= va_arg(list, real);
    else *va_arg(list, real *) += sin(u);
  }
  va_end(list);
}

real f1(real *x, real *y, const real *c, real a, int n) {
  std::list<real> l2{(real)0.5, (real)0.5 + 0.13}, m2{a - 0.29};
  l2.splice(l2.begin(), m2);
  l2.sort();
  l2.pop_front();
  a += 0.5 * l2.front() - 0.25 * l2.back();
  format3("dipdp", (real)0.5, 0, &a, (real)0.5, &x[0]);
  return a * (real)0.5 + (real)0.5;
}

#include "shrunk.h"
double inputs[] = {1.394, 0.42, -0.396, 0.776, -0.837, 0.723, -1.434, -0.893, 0.483}, constants[] = {0.836, -0.915, 0.401, 1.261};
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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, 1.5186747333852275, 0.42, -0.396, 0.776, -0.837, 0.723, -1.434, -0.893)
  EXPECT("reverse_over_reverse: second", second, 1e-3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 0.0)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
