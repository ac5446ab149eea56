// Shrunk from the generated program with seed 430615.
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" int printf(const char *, ...);
extern "C" double fabs(double) noexcept;
extern "C" double fmax(double, double) noexcept;
typedef double real;

static __thread real scratch2[4];

real f1(real *x, real *y, const real *c, real a, int n) {
  for (int k2 = 0; k2 < 4; k2++) scratch2[k2] = (real)0.5;
  (a < (real)0.5 + 0.13 ? scratch2 : x)[0] = x[0];
  a += 0.5 * scratch2[0];
  return x[0] * (real)0.5 + (real)0.5;
}

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return, enzyme_width, enzyme_nofree;
struct both { double value, derivative; };
double inputs[] = {-1.398, 0.085, -0.837, 0.15, -0.818, 0.317, -1.034, -0.638, -0.447}, constants[] = {-0.814, -0.191, -0.2, 0.321};
int count = 1, effects, wrong;

static void check(const char *what, const double *got, const double *want, int size, double tolerance) {
  for (int i = 0; i < size; i++) {
    if (fabs(got[i] - want[i]) <= tolerance * fmax(1, fabs(want[i]))) continue;
    wrong = printf("WRONG %s[%d] = %.17g, want %.17g\n", what, i, got[i], want[i]);
  }
}

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 1, shadow + 1, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  static const double want0[] = {-1.398, 0.085, -0.837, 0.15, -0.818, 0.317, -1.034, -0.638};
  check("forward: memory", memory, want0, 8, 1e-9);
  static const double want1[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  check("forward: shadow", shadow, want1, 8, 1e-9);
  static const double want2[] = {-0.19899999999999995};
  check("forward: result.value", &result.value, want2, 1, 1e-9);
  static const double want3[] = {0.375};
  check("forward: result.derivative", &result.derivative, want3, 1, 1e-9);
  static const double want4[] = {0.0};
  check("forward: effects_seen", &effects_seen, want4, 1, 1e-9);
}

int main(void) {
  check_forward();
  return wrong != 0;
}
