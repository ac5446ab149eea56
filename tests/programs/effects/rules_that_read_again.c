// The reverse half of a rule sees its arguments' memory as the first half left it.
#include "gradient_check.h"

static void add_cube(double *total, const double *term) { *total += *term * *term * *term; }
static void *cube_first(double *total, double *d_total, const double *term, double *d_term) { return add_cube(total, term), NULL; }
static void cube_back(double *total, double *d_total, const double *term, double *d_term, void *tape) {
  *d_term += 3 * *term * *term * *d_total;
}
void *__enzyme_register_gradient_cube[] = {add_cube, cube_first, cube_back};

static double dot(const double *x, const double *y, int n) { return n ? *x * *y + dot(x + 1, y + 1, n - 1) : 0; }
static void *dot_first(const double *x, double *dx, const double *y, double *dy, int n) { return NULL; }
static void dot_back(const double *x, double *dx, const double *y, double *dy, int n, double seed, void *tape) {
  for (int i = 0; i < n; i++)
    dx[i] += seed * y[i], dy[i] += seed * x[i];
}
void *__enzyme_register_gradient_dot[] = {dot, dot_first, dot_back};

static double temporary(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) {
    double doubled = 2 * x[i];
    add_cube(&total, &doubled);
  }
  return total;
}
CHECK_GRADIENT(temporary)

static double with_constants(const double *x, int n, int depth) {
  double weights[INPUT_COUNT];
  for (int i = 0; i < n; i++)
    weights[i] = i + depth;
  return dot(x, weights, n) * (depth ? with_constants(x, n, depth - 1) / 9 : 1);
}

static double arrays(double *x, int n) {
  double sum = with_constants(x, n, 2), *weights = malloc(n * sizeof *weights);
  for (int step = 0; step < n / 2; step++) {
    for (int i = 0; i < n; i++)
      weights[i] = step - i;
    sum += dot(x, weights, n) + dot(x, x, n);
    for (int i = 0; i < n; i++)
      x[i] = sin(x[i]);
  }
  free(weights);
  return sum;
}
CHECK_GRADIENT(arrays)

int main(void) {}
