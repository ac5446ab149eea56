// Shrunk from the generated program with seed 101072.
extern "C" void *memcpy(void *, const void *, unsigned long) noexcept;
extern "C" int printf(const char *, ...);
extern "C" double sin(double) noexcept;
extern "C" double cos(double) noexcept;
extern "C" double fabs(double) noexcept;
extern "C" double fmax(double, double) noexcept;
typedef double real;

struct Left2 { real l = 0.4; virtual real left(real u) { return l *= cos(u); } };
struct Right2 { int slot = 1; real r = 0.6; virtual real at(real u, real v) const { return r * u + v; } };

struct Both2 : Left2, Right2 {
  real at(real u, real v) const override { return l * (u * (real)0.5 - 0.5 * (real)0.5); }
};

real f1(real *x, real *y, const real *c, real a, int n) {
  Both2 both2;
  Right2 plain2, *right2 = a < c[n] + 0.13 ? &both2 : &plain2;
  both2.left((real)0.5), right2->r = a;
  x[0] = sin(right2->at((real)0.5, (real)0.5));
  return a * (real)0.5 + (real)0.5;
}

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return;
struct both { double value, derivative; };
double inputs[] = {-1.069, -0.522, -0.574, 0.155, -0.273, 0.679, 0.602, 1.467, 0.41}, constants[] = {-1.237, -0.299, -0.465, -1.064};
int count = 3, effects, wrong;

static void check(const char *what, const double *got, const double *want, int size) {
  for (int i = 0; i < size; i++) {
    if (fabs(got[i] - want[i]) <= 1e-9 * fmax(1, fabs(want[i]))) continue;
    wrong = printf("WRONG %s[%d] = %.17g, want %.17g\n", what, i, got[i], want[i]);
  }
}

struct both __enzyme_fwddiff(void *, ...);

static void check_forward(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  struct both result = __enzyme_fwddiff((void *)f1, enzyme_primal_return, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_dup, inputs[8], 1.5, count);
  double effects_seen = effects;
  static const double want0[] = {0.6480338295356072, -0.522, -0.574, 0.155, -0.273, 0.679, 0.602, 1.467};
  check("forward: memory", memory, want0, 8);
  static const double want1[] = {0.5712086638215463, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  check("forward: shadow", shadow, want1, 8);
  static const double want2[] = {0.705};
  check("forward: result.value", &result.value, want2, 1);
  static const double want3[] = {0.75};
  check("forward: result.derivative", &result.derivative, want3, 1);
  static const double want4[] = {0.0};
  check("forward: effects_seen", &effects_seen, want4, 1);
}

int main(void) {
  check_forward();
  return wrong != 0;
}
