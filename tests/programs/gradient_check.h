/* Checks a function `double f(double *x, int n)` against central differences, in both modes.
 *
 * The function may overwrite `x`. What is differentiated is its result plus a weighted sum of the final
 * `x`, so derivatives of the outputs are checked too, and so is the state that the request leaves behind.
 * Valid C11 and C++11. */
#ifndef GRADIENT_CHECK_H
#define GRADIENT_CHECK_H

#include <math.h>
#include <string.h>
#include "check.h"

#define NOINLINE __attribute__((noinline))

extern int enzyme_const, enzyme_dup, enzyme_primal_return;
double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

enum { INPUT_COUNT = 8 };
/* Distinct, unordered, and away from round thresholds. */
static const double check_point[INPUT_COUNT] = {0.73, -1.21, 0.38, 1.57, -0.46, 0.91, 1.13, -0.84};
static volatile int check_input_count = INPUT_COUNT;

typedef double CheckedFunction(double *x, int n);
typedef double CheckedDerivative(double *x, double *shadow, int n);

static inline double check_output_weight(int i) { return 0.3 + 0.11 * i; }

static inline double check_objective(double result, const double *outputs) {
  for (int i = 0; i < INPUT_COUNT; i++)
    result += check_output_weight(i) * outputs[i];
  return result;
}

static inline double check_objective_near(CheckedFunction *f, int input, double offset) {
  double x[INPUT_COUNT];
  memcpy(x, check_point, sizeof x);
  x[input] += offset;
  return check_objective(f(x, check_input_count), x);
}

static NOINLINE __attribute__((unused)) void
check_gradient(CheckedFunction *f, CheckedDerivative *reverse, CheckedDerivative *forward, double step,
               double tolerance, const char *file, int line) {
  double final_state[INPUT_COUNT], x[INPUT_COUNT], gradient[INPUT_COUNT];
  memcpy(final_state, check_point, sizeof x);
  const double value = f(final_state, check_input_count);

  memcpy(x, check_point, sizeof x);
  for (int i = 0; i < INPUT_COUNT; i++)
    gradient[i] = check_output_weight(i);
  check_close(reverse(x, gradient, check_input_count), value, tolerance, "primal result", file, line);
  for (int i = 0; i < INPUT_COUNT; i++)
    check_close(x[i], final_state[i], tolerance, "state after reverse mode", file, line);

  for (int i = 0; i < INPUT_COUNT; i++) {
    const double want = (check_objective_near(f, i, step) - check_objective_near(f, i, -step)) / (2 * step);
    double tangent[INPUT_COUNT] = {0};
    tangent[i] = 1;
    memcpy(x, check_point, sizeof x);
    const double along = check_objective(forward(x, tangent, check_input_count), tangent);
    check_close(along, want, tolerance, "forward derivative", file, line);
    check_close(gradient[i], want, tolerance, "reverse derivative", file, line);
    for (int k = 0; k < INPUT_COUNT; k++)
      check_close(x[k], final_state[k], tolerance, "state after forward mode", file, line);
  }
}

/* Used at file scope, after `f`. The check runs before `main`, which may be empty. */
#define CHECK_GRADIENT_WITHIN(f, step, tolerance)                                                 \
  static double reverse_of_##f(double *x, double *shadow, int n) {                                \
    return __enzyme_autodiff((void *)f, enzyme_primal_return, enzyme_dup, x, shadow, enzyme_const, n); \
  }                                                                                               \
  static double forward_of_##f(double *x, double *shadow, int n) {                                \
    return __enzyme_fwddiff((void *)f, enzyme_dup, x, shadow, enzyme_const, n);                   \
  }                                                                                               \
  static __attribute__((constructor)) void check_##f(void) {                                      \
    check_gradient(f, reverse_of_##f, forward_of_##f, step, tolerance, __FILE__ " (" #f ")", __LINE__); \
  }

#define CHECK_GRADIENT(f) CHECK_GRADIENT_WITHIN(f, 1e-6, 2e-6)
/* For functions that round to `float` on the way. */
#define CHECK_FLOAT_GRADIENT(f) CHECK_GRADIENT_WITHIN(f, 4e-3, 3e-3)

#endif
