// The `main` of every benchmark. Run a program with `primal` or `gradient`: it prints one `name value` pair a line.
#ifndef HARNESS_H
#define HARNESS_H

#include "../common.h"

void __enzyme_autodiff(void *, ...);
extern int enzyme_const, enzyme_dup;

// Each program defines these three functions.

// Makes the program's data, and returns the `*count` inputs that it is differentiated by.
static double *setup(size_t *count);
// The objective at `x`, which is left as it was.
static double primal(const double *x);
// Adds the objective's gradient at `x` to `dx`.
static void gradient(const double *x, double *dx);

// Calls through volatile pointers cannot be inlined, hoisted or dropped.
static double (*volatile opaque_primal)(const double *) = primal;
static void (*volatile opaque_gradient)(const double *, double *) = gradient;

// Times one call: of the gradient if `dx` is given, else of the primal.
static double time_call(const double *x, double *dx, size_t count) {
  if (dx)
    memset(dx, 0, count * sizeof *dx);
  double start = now_ms();
  if (dx)
    opaque_gradient(x, dx);
  else
    opaque_primal(x);
  return now_ms() - start;
}

static double primal_along(const double *x, const double *direction, double step, size_t count) {
  double *moved = malloc(count * sizeof *moved);
  for (size_t i = 0; i < count; i++)
    moved[i] = x[i] + step * direction[i];
  double value = opaque_primal(moved);
  free(moved);
  return value;
}

// Prints the derivative along a fixed direction, and says whether a central difference agrees with it.
static int check_gradient(const double *x, const double *dx, size_t count) {
  const double step = 1e-7, tolerance = 1e-4;
  double *direction = uniform_array(count, -1, 1);
  double derivative = 0;
  for (size_t i = 0; i < count; i++)
    derivative += dx[i] * direction[i];
  double difference = (primal_along(x, direction, step, count) - primal_along(x, direction, -step, count)) / (2 * step);
  free(direction);

  printf("derivative %.17g\n", derivative);
  if (isfinite(difference) && fabs(derivative - difference) <= tolerance * fabs(difference))
    return 1;
  fprintf(stderr, "wrong gradient: it gives %.12g, but a central difference gives %.12g\n", derivative, difference);
  return 0;
}

int main(int argc, char **argv) {
  const int repeats = 5;
  if (argc != 2 || (strcmp(argv[1], "primal") != 0 && strcmp(argv[1], "gradient") != 0)) {
    fprintf(stderr, "usage: %s primal|gradient\n", argv[0]);
    return 2;
  }
  size_t count;
  double *x = setup(&count);
  double *dx = strcmp(argv[1], "gradient") == 0 ? malloc(count * sizeof *dx) : NULL;

  double first = time_call(x, dx, count), fastest = INFINITY;
  for (int i = 0; i < repeats; i++)
    fastest = fmin(fastest, time_call(x, dx, count));
  printf("fastest_ms %.4f\nfirst_ms %.4f\npeak_mb %.2f\n", fastest, first, peak_mb());

  int right = !dx || check_gradient(x, dx, count);
  free(dx);
  free(x);
  return right ? 0 : 1;
}

#endif
