// A rule holds in loops, with constant pointers, in every lane, and under an outer derivative. Each differs
// from its function's true derivative, which shows that it was used.
#include <math.h>
#include "check.h"

extern int enzyme_const, enzyme_width;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
typedef struct { double first, second; } Pair;
Pair __enzyme_fwddiff_pair(void *, ...);

static double step(double x) { return floor(x); }
typedef struct { void *tape; double value; } Augmented;
static Augmented step_forwards(double x) { return (Augmented){NULL, step(x)}; }
static double step_backwards(double x, double seed, void *tape) { return seed * x * x; }
static double step_tangent(double x, double dx) { return dx * x * x; }
void *__enzyme_register_gradient_step[] = {step, step_forwards, step_backwards};
void *__enzyme_register_derivative_step[] = {step, step_tangent};

static double steps(double x, int n) {
  double sum = 0;
  for (int i = 1; i <= n; i++)
    sum += step(i * x);
  return sum;
}
static double slope(double x) { return __enzyme_autodiff(steps, x, 3); }

static void multiply(double *out, const double *factor) { *out *= *factor; }
static void *multiply_forwards(double *out, double *dout, const double *factor, double *dfactor) {
  double *old = malloc(sizeof *old);
  *old = *out;
  multiply(out, factor);
  return old;
}
static void multiply_backwards(double *out, double *dout, const double *factor, double *dfactor, void *old) {
  *dfactor += 10 * *dout * *(double *)old;
  *dout *= *factor;
  free(old);
}
void *__enzyme_register_gradient_multiply[] = {multiply, multiply_forwards, multiply_backwards};

static double product(double x, const double *constant) {
  double result = 1;
  multiply(&result, &x);
  multiply(&result, constant);
  return result;
}

int main(void) {
  CHECK_CLOSE(slope(0.5), 36 * 0.25, 1e-14);
  const Pair lanes = __enzyme_fwddiff_pair(steps, enzyme_width, 2, 0.5, 1.0, -2.0, 3);
  CHECK(lanes.first == 9 && lanes.second == -18);
  CHECK_CLOSE(__enzyme_fwddiff(slope, 0.5, 1.0), 36, 1e-14);
  CHECK_CLOSE(__enzyme_autodiff(slope, 0.5), 36, 1e-14);
  static const double three = 3;
  CHECK(__enzyme_autodiff(product, 2.0, enzyme_const, &three) == 30);
}
