// Shrunk from the generated program with seed 57.
extern "C" void *realloc(void *, unsigned long);
extern "C" void free(void *);
extern "C" void *memcpy(void *, const void *, unsigned long);
extern "C" int printf(const char *, ...);
extern "C" double sin(double);
extern "C" double fabs(double);
extern "C" double fmax(double, double);
typedef double real;

real f1(real *x, real *y, const real *c, real a, int n) {
  real *p2 = 0;
  int size2 = 0;
  for (int i2 = 0; i2 < 2; i2++) {
    p2 = (real *)realloc(p2, ++size2 * sizeof(real));
    p2[i2] = a * (i2 ? sin(p2[i2 - 1]) : (real)1);
  }
  x[0] += 0.5 * p2[size2 - 1];
  free(p2);
  return a * (real)0.5 + (real)0.5;
}

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return;
struct both { double value, derivative; };
double inputs[] = {-0.937, -0.339, 1.448, 0.547, -0.207, 1.307, -0.461, 0.076, -0.716}, constants[] = {-1.252, 0.471, -1.121, 0.109};
int count = 1, effects, wrong;

static void check(const char *what, const double *got, const double *want, int size) {
  for (int i = 0; i < size; i++) {
    if (fabs(got[i] - want[i]) <= 1e-9 * fmax(1, fabs(want[i]))) continue;
    wrong = printf("WRONG %s[%d] = %.17g, want %.17g\n", what, i, got[i], want[i]);
  }
}

double __enzyme_autodiff(void *, ...);

static void check_reverse(void) {
  double memory[8];
  memcpy(memory, inputs, sizeof memory);
  effects = 0;
  double shadow[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  double result = __enzyme_autodiff((void *)f1, enzyme_dup, memory, shadow, enzyme_dup, memory + 4, shadow + 4, enzyme_const, constants, enzyme_out, inputs[8], count);
  double effects_seen = effects;
  static const double want0[] = {-0.7020187588426319, -0.339, 1.448, 0.547, -0.207, 1.307, -0.461, 0.076};
  check("reverse: memory", memory, want0, 8);
  static const double want1[] = {0.75, -0.5, 1.25, 0.375, -1.0, 0.625, -0.875, 0.25};
  check("reverse: shadow", shadow, want1, 8);
  static const double want2[] = {0.05129403110156838};
  check("reverse: result", &result, want2, 1);
  static const double want3[] = {0.0};
  check("reverse: effects_seen", &effects_seen, want3, 1);
}

int main(void) {
  check_reverse();
  return wrong != 0;
}
