/* Checks a function `double f(const double *x)` at given points, in both modes, against differences of fourth order.
 * Where a point ends the domain, they are one-sided. Valid C11 and C++11. */
#ifndef SPECIAL_POINTS_H
#define SPECIAL_POINTS_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

enum { MOST_INPUTS = 160 };

typedef struct {
  const char *name;
  double (*value)(const double *x);
  void (*reverse)(const double *x, double *gradient);
  double (*forward)(const double *x, double *direction);
  int count;
  /* The domain of each input. */
  double least, most;
  double tolerance;
} Subject;

static int wrong_derivatives;

static double value_beside(const Subject *subject, const double *x, int input, double offset) {
  double moved[MOST_INPUTS];
  memcpy(moved, x, subject->count * sizeof *x);
  moved[input] += offset;
  return subject->value(moved);
}

static double difference_at(const Subject *subject, const double *x, int input) {
  static const double central[] = {1, -8, 0, 8, -1}, onward[] = {-25, 48, -36, 16, -3};
  const int side = x[input] == subject->least ? 1 : x[input] == subject->most ? -1 : 0;
  const double step = (side ? side : 1) * 0x1p-12;
  double sum = 0;
  for (int at = 0; at < 5; at++)
    sum += (side ? onward : central)[at] * value_beside(subject, x, input, (side ? at : at - 2) * step);
  return sum / (12 * step);
}

static __attribute__((noinline, unused)) void check_at(const Subject *subject, const double *x) {
  double gradient[MOST_INPUTS] = {0};
  subject->reverse(x, gradient);
  for (int input = 0; input < subject->count; input++) {
    double direction[MOST_INPUTS] = {0};
    direction[input] = 1;
    const double want = difference_at(subject, x, input), tangent = subject->forward(x, direction);
    const double slack = subject->tolerance * (fabs(want) + 1e-2 * fabs(subject->value(x)) + 1e-3);
    if (fabs(gradient[input] - want) <= slack && fabs(tangent - want) <= slack)
      continue;
    printf("WRONG %s at", subject->name);
    for (int at = 0; at < subject->count && at < 9; at++)
      printf(" %g", x[at]);
    printf(", by %d: reverse %.12g, forward %.12g, want %.12g\n", input, gradient[input], tangent, want);
    wrong_derivatives++;
  }
}

#ifndef TOLERANCE
#define TOLERANCE 2e-7
#endif

#define SUBJECT_WITHIN(f, count, least, most, tolerance)                                          \
  static void reverse_of_##f(const double *x, double *gradient) { __enzyme_autodiff((void *)f, x, gradient); } \
  static double forward_of_##f(const double *x, double *direction) { return __enzyme_fwddiff((void *)f, x, direction); } \
  static const Subject subject_##f = {#f, f, reverse_of_##f, forward_of_##f, count, least, most, tolerance};

/* At file scope. The points follow each other, and are checked before `main`, which returns `wrong_derivatives`. */
#define CHECK_WITHIN(f, count, least, most, ...)                                                  \
  SUBJECT_WITHIN(f, count, least, most, TOLERANCE)                                                \
  static __attribute__((constructor)) void check_##f(void) {                                      \
    static const double points[] = {__VA_ARGS__};                                                 \
    for (size_t at = 0; at < sizeof points / sizeof *points; at += count)                         \
      check_at(&subject_##f, points + at);                                                        \
  }

#define CHECK_AT(f, count, ...) CHECK_WITHIN(f, count, -INFINITY, INFINITY, __VA_ARGS__)

/* The same for an expression in `x`. */
#define EXPRESSION_WITHIN(name, expression, count, least, most, ...)                              \
  static double of_##name(const double *x) { return expression; }                                 \
  CHECK_WITHIN(of_##name, count, least, most, __VA_ARGS__)

#define EXPRESSION(name, expression, count, ...) \
  EXPRESSION_WITHIN(name, expression, count, -INFINITY, INFINITY, __VA_ARGS__)

#endif
