// Shrunk from the generated program with seed 401137.
#include <unordered_map>
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" int printf(const char *, ...);
extern "C" double fabs(double) noexcept;
extern "C" double fmax(double, double) noexcept;
typedef double real;

struct Tagged2 { long tag; real w; };
static struct Tagged2 make2(real u, real v, int n) { struct Tagged2 s = {n, u * (real)0.5 - 0.5 * (real)0.5}; return s; }

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Tagged2 all2[4];
  for (int k2 = 0; k2 < 4; k2++) all2[k2] = make2(a, (real)0.5, 3 - k2);
  int i3 = 0;
  if (1) goto second3;
  first3: {
  }
  second3: {
    std::unordered_map<int, real> m4;
    for (int i4 = 0; i4 < 5 * 1; i4++) m4[7 * i4 % 17] += 0.5 * (all2[(i4 & 3)].w * a);
    all2[0] = all2[i3];
    m4[(int)all2[1].tag] = (real)0.5;
    for (const auto &entry4 : m4) x[0] += 0.0625 * entry4.second;
  }
  if (++i3 < 2) goto first3;
  a += 0.5 * all2[all2[0].tag].w;
  return a * (real)0.5 + (real)0.5;
}

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return, enzyme_width, enzyme_nofree;
struct both { double value, derivative; };
double inputs[] = {0.499, 0.428, -0.351, -0.408, 0.23, -0.491, 1.108, 0.11, 0.03}, constants[] = {-1.123, 0.599, 0.011, 1.46};
int count = 3, effects, wrong;

static void check(const char *what, const double *got, const double *want, int size, double tolerance) {
  for (int i = 0; i < size; i++) {
    if (fabs(got[i] - want[i]) <= tolerance * fmax(1, fabs(want[i]))) continue;
    wrong = printf("WRONG %s[%d] = %.17g, want %.17g\n", what, i, got[i], want[i]);
  }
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
  static const double want0[] = {0.5592968750000001, 0.428, -0.351, -0.408, 0.23, -0.491, 1.108, 0.11};
  check("reverse_over_reverse: memory", memory, want0, 8, 1e-3);
  static const double want1[] = {0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0};
  check("reverse_over_reverse: second", second, want1, 8, 1e-3);
  static const double want2[] = {0.3515624999997011};
  check("reverse_over_reverse: result", &result, want2, 1, 1e-3);
  static const double want3[] = {0.0};
  check("reverse_over_reverse: effects_seen", &effects_seen, want3, 1, 1e-3);
}

int main(void) {
  check_reverse_over_reverse();
  return wrong != 0;
}
