// Shrunk from the generated program with seed 605.
#include <complex>
#include <unordered_map>
#include <stdarg.h>
extern "C" void *malloc(unsigned long) noexcept;
extern "C" void free(void *) noexcept;
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" double sin(double) noexcept;
extern "C" double cos(double) noexcept;
typedef double real;

static real tree3(real u, real v, int depth) {
  if (depth <= 0) return u * u - 0.5 * v;
  return sin(tree3(v, 0.5 * u, depth - 1)) * tree3(u, cos(v), depth - 2);
}

static real fold4(int count, va_list list) {
  real u = 0;
  for (int i = 0; i < count; i++) u = 0.5 * u + sin(va_arg(list, real));
  return u;
}

static real many4(int count, ...) {
  va_list list, copy;
  va_start(list, count);
  va_copy(copy, list);
  real u = fold4(count, list) * fold4(2, copy);
  va_end(copy);
  va_end(list);
  return u;
}

struct Link6 { struct Link6 *next; int key; real w; };

real f1(real *x, real *y, const real *c, real a, int n) {
  std::unordered_map<int, real> m2;
  for (int i2 = 0; i2 < 5 * (3 + 1); i2++) m2[7 * i2 % 17] += 0.5 * tree3(y[(i2 & 3)], x[(((i2 & 3) + (i2 & 3)) & 3)], n);
  x[0] += 0.25 * std::abs(std::complex<real>(y[1], a + 0.31)) * std::arg(std::complex<real>(a, y[1] + 0.31));
  a = many4(10, c[1], m2.at(0), (real)1.1, m2.at(0), m2.at(0), (real)1.1, a, m2.at(0), ((y[0] * (real)1.1) - 0.5 * c[2]), y[0]);
  for (const auto &entry2 : m2) x[((0 + n) & 3)] += 0.0625 * entry2.second;
  std::unordered_map<int, real> m5;
  for (int i5 = 0; i5 < 5 * (n + 1); i5++) m5[7 * i5 % 17] += 0.5 * (y[(i5 & 3)] * y[(i5 & 3)]);
  m5.at(0) += 0.5 * (x[0] + m5.at(0));
  for (const auto &entry5 : m5) y[n] += 0.0625 * entry5.second;
  struct Link6 *head6 = 0;
  for (int i6 = 0; i6 < 4; i6++) {
    struct Link6 *link6 = (struct Link6 *)malloc(sizeof *link6);
    link6->next = head6, link6->key = i6, link6->w = ((y[i6] / (2 + cos(y[1]))) / (2 + cos((a + c[0]))));
    head6 = link6;
  }
  while (head6) {
    struct Link6 *next6 = head6->next;
    x[head6->key] *= cos((head6->w * y[head6->key]));
    x[3] += 0.25 * head6->w;
    free(head6);
    head6 = next6;
  }
  return x[2] * (-y[n]) + y[n];
}

#include "shrunk.h"
double inputs[] = {-1.153, 1.17, -0.882, -0.075, 0.445, 0.646, -0.267, -0.124, 1.352}, constants[] = {-0.676, 0.101, 1.223, -0.996};
int count = 1, effects;

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  EXPECT("forward: memory", memory, 1e-9, -0.8783473199299096, 1.1218031736327845, -0.8819630355501984, -0.051281505632345604, 0.445, 0.684741689474954, -0.267, -0.124)
  EXPECT("forward: shadow", shadow, 1e-9, 0.9014942658837664, -0.6516582413725264, 1.2504502006264293, 0.34970463295107684, -1.0, 0.6569438041035024, -0.875, 0.25)
  EXPECT("forward: result.value", &result.value, 1e-9, 1.2886585484920556)
  EXPECT("forward: result.derivative", &result.derivative, 1e-9, 0.38010857277528587)
  EXPECT("forward: effects_seen", &effects_seen, 1e-9, 0.0)
}

struct both __enzyme_autodiff(void *, ...);

static void check_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_autodiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count);
  double effects_seen = effects;
  EXPECT("reverse: memory", memory, 1e-9, -0.8783473199299096, 1.1218031736327845, -0.8819630355501984, -0.051281505632345604, 0.445, 0.684741689474954, -0.267, -0.124)
  EXPECT("reverse: shadow", shadow, 1e-9, 0.893170229979356, -0.49909380949853427, 0.5871271508034732, 0.3749992688751984, -0.8060258042418642, 3.004890047410309, -0.9070660556806383, 0.23278446598154667)
  EXPECT("reverse: result.value", &result.value, 1e-9, 1.2886585484920556)
  EXPECT("reverse: result.derivative", &result.derivative, 1e-9, -0.009962654717882751)
  EXPECT("reverse: effects_seen", &effects_seen, 1e-9, 0.0)
}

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
  EXPECT("reverse_over_reverse: memory", memory, 1e-3, -0.8783473199299096, 1.1218031736327845, -0.8819630355501984, -0.051281505632345604, 0.445, 0.684741689474954, -0.267, -0.124)
  EXPECT("reverse_over_reverse: second", second, 1e-3, -0.19526175894392106, 0.003918647836775868, -0.8438101110396936, 5.53937104519342e-6, -0.5046266774853853, -0.9380172800901674, -0.11514440413442963, 0.025440229142074132)
  EXPECT("reverse_over_reverse: result", &result, 1e-3, 0.003135361292797374)
  EXPECT("reverse_over_reverse: effects_seen", &effects_seen, 1e-3, 0.0)
}

int main(void) {
  check_forward();
  check_reverse();
  check_reverse_over_reverse();
  return wrong != 0;
}
