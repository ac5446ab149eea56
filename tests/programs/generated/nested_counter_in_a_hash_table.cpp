// Shrunk from the generated program with seed 200064.
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" int printf(const char *, ...);
extern "C" double fabs(double) noexcept;
extern "C" double fmax(double, double) noexcept;
typedef double real;

real f1(real *x, real *y, const real *c, real a, int n) {
  std::unordered_map<int, real> m2;
  for (int i2 = 0; i2 < 5 * 1; i2++) m2[7 * i2 % 17] += 0.5 * x[0];
  for (const auto &entry2 : m2) x[0] += 0.0625 * entry2.second;
  return a * (real)0.5 + (real)0.5;
}

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return, enzyme_width, enzyme_nofree;
struct both { double value, derivative; };
double inputs[] = {0.26, 0.8, -1.292, 0.217, -0.437, -1.242, 0.309, 1.107, 0.61}, constants[] = {0.754, -0.239, 0.377, -0.061};
int count = 3, effects, wrong;

static void check(const char *what, const double *got, const double *want, int size, double tolerance) {
  for (int i = 0; i < size; i++) {
    if (fabs(got[i] - want[i]) <= tolerance * fmax(1, fabs(want[i]))) continue;
    wrong = printf("WRONG %s[%d] = %.17g, want %.17g\n", what, i, got[i], want[i]);
  }
}

double __enzyme_fwddiff_nested(void *, ...), __enzyme_autodiff_nested(void *, ...);

static double inner(double *memory, double *shadow, double a) {
  return 1.0 * __enzyme_fwddiff_nested((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, a, 1.5, count);
}

static void check_forward_over_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, tangent[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25}, second[8] = {0};
  double result = __enzyme_fwddiff_nested((void *)inner, memory, tangent, shadow, second, inputs[8], 1.5);
  double effects_seen = effects;
  static const double want0[] = {0.300625, 0.8, -1.292, 0.217, -0.437, -1.242, 0.309, 1.107};
  check("forward_over_forward: memory", memory, want0, 8, 1e-3);
  static const double want1[] = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
  check("forward_over_forward: second", second, want1, 8, 1e-3);
  static const double want2[] = {0.0};
  check("forward_over_forward: result", &result, want2, 1, 1e-3);
  static const double want3[] = {0.0};
  check("forward_over_forward: effects_seen", &effects_seen, want3, 1, 1e-3);
}

int main(void) {
  check_forward_over_forward();
  return wrong != 0;
}
