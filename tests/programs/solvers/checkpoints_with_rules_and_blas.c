// A step that only advances calls a function itself, and not its rule, whose tape nothing would free.
// flags: -lblas -fsanitize=address
#include "gradient_check.h"

void __enzyme_checkpoint(long);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void cblas_dscal(int, double, double *, int);
double cblas_ddot(int, const double *, int, const double *, int);
void daxpy_(const int *, const double *, const double *, const int *, double *, const int *);
static volatile int steps = 17;

static NOINLINE void squash(double *u, int n) {
  for (int i = 0; i < n; i++)
    u[i] = sin(u[i]);
}
static void squash_tangent(double *u, double *du, int n) {
  for (int i = 0; i < n; i++)
    du[i] *= cos(u[i]);
  squash(u, n);
}
static void *squash_forward(double *u, double *du, int n) {
  void *old = memcpy(malloc(n * sizeof *u), u, n * sizeof *u);
  squash(u, n);
  return old;
}
static void squash_reverse(double *u, double *du, int n, void *old) {
  for (int i = 0; i < n; i++)
    du[i] *= cos(((double *)old)[i]);
  free(old);
}
void *__enzyme_register_gradient_squash[] = {squash, squash_forward, squash_reverse};
void *__enzyme_register_derivative_squash[] = {squash, squash_tangent};

static double by_rule(double *x, int n) {
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    x[t % n] += x[(t + 3) % n];
    squash(x, n);
  }
  return x[0];
}
CHECK_GRADIENT(by_rule)

static double by_blas(double *x, int n) {
  double *a = malloc(n * n * sizeof *a), v[INPUT_COUNT], fading[INPUT_COUNT], sum = 0;
  for (int i = 0; i < n * n; i++)
    a[i] = 0.1 * cos(x[i % n] + i), fading[i % n] = i % 3;
  const int one = 1, half = n / 2, two = 2;
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    cblas_dgemv(101, 111, n, n, 1, a, n, x, 1, 0, v, 1);
    cblas_dscal(n, 0.9, fading, 1);
    const double weight = 0.3 * cos(cblas_ddot(n, v, 1, fading, 1));
    daxpy_(&half, &weight, v, &one, x + t % 2, &two);
    sum += weight;
  }
  memset(a, 0, n * n * sizeof *a);
  free(a);
  return sum;
}
CHECK_GRADIENT(by_blas)

int main(void) {}
