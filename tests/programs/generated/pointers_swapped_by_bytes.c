// Shrunk from the generated program with seed 100070.
// flags: -fsanitize=address
void *memcpy(void *, const void *, unsigned long);
int printf(const char *, ...);
double fabs(double);
double fmax(double, double);
typedef double real;

struct Record2 { unsigned flag : 1, slot : 2; real *link; real w; };

static void exchange2(void *left, void *right, unsigned long size) {
  char *a = (char *)left, *b = (char *)right;
  while (size--) { char old = *a; *a++ = *b; *b++ = old; }
}

real f1(real *x, real *y, const real *c, real a, int n) {
  struct Record2 s2 = {1, 2, x, (real)0.5}, t2 = {0, 1, x, (real)0.5};
  if (1) exchange2(&s2, &t2, sizeof s2);
  s2.link[t2.slot] += 0.5 * s2.w * t2.link[s2.slot];
  return a * (real)0.5 + (real)0.5;
}

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_primal_return;
struct both { double value, derivative; };
double inputs[] = {0.059, -0.767, 0.061, 0.982, 0.014, -0.993, -1.442, 0.195, -0.868}, constants[] = {-1.065, 0.233, -1.052, -0.788};
int count = 1, effects, wrong;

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
  static const double want0[] = {0.059, -0.767, -0.13075, 0.982, 0.014, -0.993, -1.442, 0.195};
  check("forward: memory", memory, want0, 8);
  static const double want1[] = {0.75, -0.5, 1.125, 0.375, -1.0, 0.625, -0.875, 0.25};
  check("forward: shadow", shadow, want1, 8);
  static const double want2[] = {0.066};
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
