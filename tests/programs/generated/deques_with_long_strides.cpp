// Shrunk from the generated program with seed 500965.
#include <deque>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" int printf(const char *, ...);
extern "C" double sin(double) noexcept;
extern "C" double fabs(double) noexcept;
extern "C" double fmax(double, double) noexcept;
typedef double real;

real f1(real *x, real *y, const real *c, real a, int n) {
  std::deque<real> d2(2, (real)0.5);
  for (int i2 = 0; i2 < 1; i2++) d2.push_front((real)0.5), d2.push_back(a);
  std::deque<real> d3{(real)0.5, (real)0.5};
  for (int i3 = 0; i3 < 70; i3++) d3.push_back(0.98 * d3.front() + 0.02 * sin(d3.back())), d3.pop_front();
  a += 0.5 * d3.front();
  d2.pop_front();
  a += 0.5 * d2.front() * d2.back();
  std::deque<real> d4{(real)0.5, (real)0.5};
  for (int i4 = 0; i4 < 70; i4++) d4.push_back(0.98 * d4.front() + 0.02 * sin(d4.back())), d4.pop_front();
  a += 0.5 * d4.front();
  std::deque<real> d5{(real)0.5, (real)0.5};
  for (int i5 = 0; i5 < 70; i5++) d5.push_back(0.98 * d5.front() + 0.02 * sin(d5.back())), d5.pop_front();
  a += 0.5 * d5.front();
  return a * (real)0.5 + (real)0.5;
}

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return, enzyme_width, enzyme_nofree;
struct both { double value, derivative; };
double inputs[] = {-0.852, -1.177, 1.303, -0.546, -1.127, -0.478, 0.599, 0.41, 1.447}, constants[] = {1.133, 1.232, 1.496, -1.491};
int count = 2, effects, wrong;

static void check(const char *what, const double *got, const double *want, int size, double tolerance) {
  for (int i = 0; i < size; i++) {
    if (fabs(got[i] - want[i]) <= tolerance * fmax(1, fabs(want[i]))) continue;
    wrong = printf("WRONG %s[%d] = %.17g, want %.17g\n", what, i, got[i], want[i]);
  }
}

double __enzyme_fwddiff_nested(void *, ...), __enzyme_autodiff_nested(void *, ...);

static double inner(double *memory, double *shadow, double a) {
  return 1.0 * __enzyme_autodiff_nested((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, a, count);
}

static void check_forward_over_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, tangent[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, second[8] = {0};
  double result = __enzyme_fwddiff_nested((void *)inner, memory, tangent, shadow, second, inputs[8], 1.5);
  double effects_seen = effects;
  static const double want0[] = {-0.852, -1.177, 1.303, -0.546, -1.127, -0.478, 0.599, 0.41};
  check("forward_over_reverse: memory", memory, want0, 8, 1e-3);
  static const double want1[] = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
  check("forward_over_reverse: second", second, want1, 8, 1e-3);
  static const double want2[] = {0.0};
  check("forward_over_reverse: result", &result, want2, 1, 1e-3);
  static const double want3[] = {0.0};
  check("forward_over_reverse: effects_seen", &effects_seen, want3, 1, 1e-3);
}

int main(void) {
  check_forward_over_reverse();
  return wrong != 0;
}
