// Arguments that are the same array or overlap, with shadows that alias in the same way.
#include "../gradient_check.h"

static void blend(double *out, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++) out[i] = 0.3 * a[i] * b[i] + sin(a[n - 1 - i]);
}

static double dot(const double *a, const double *b, int n) {
  double total = 0;
  for (int i = 0; i < n; i++) total += a[i] * b[i];
  return total;
}

static double blended(int out, int a, int b, int input, double offset) {
  double x[INPUT_COUNT];
  memcpy(x, check_point, sizeof x), x[input] += offset;
  blend(x + out, x + a, x + b, 5);
  return check_objective(0, x);
}

int main(void) {
  for (int code = 0; code < 64; code++) {
    const int out = code % 4, a = code / 4 % 4, b = code / 16;
    double x[INPUT_COUNT], gradient[INPUT_COUNT];
    memcpy(x, check_point, sizeof x);
    for (int i = 0; i < INPUT_COUNT; i++) gradient[i] = check_output_weight(i);
    __enzyme_autodiff((void *)blend, x + out, gradient + out, x + a, gradient + a, x + b, gradient + b, 5);
    CHECK_CLOSE(check_objective(0, x), blended(out, a, b, 0, 0), 1e-14);
    for (int i = 0; i < INPUT_COUNT; i++) {
      const double want = (blended(out, a, b, i, 1e-6) - blended(out, a, b, i, -1e-6)) / 2e-6;
      double d[INPUT_COUNT] = {0};
      d[i] = 1, memcpy(x, check_point, sizeof x);
      __enzyme_fwddiff((void *)blend, x + out, d + out, x + a, d + a, x + b, d + b, 5);
      CHECK_CLOSE(check_objective(0, d), want, 1e-6);
      CHECK_CLOSE(gradient[i], want, 1e-6);
    }
  }

  // Distinct arrays with one shadow, then one array with distinct shadows, then one array of which one use is constant.
  double a[40], b[40], both[41] = {0}, first[40] = {0}, second[40] = {0}, only[40] = {0};
  for (int i = 0; i < 40; i++) a[i] = i, b[i] = 1 + i * i;
  __enzyme_autodiff((void *)dot, a, both, b, both + 1, 40);
  __enzyme_autodiff((void *)dot, a, first, a, second, 40);
  __enzyme_autodiff((void *)dot, a, only, enzyme_const, a, 40);
  for (int i = 1; i < 40; i++) {
    CHECK_CLOSE(both[i], b[i] + a[i - 1], 0);
    CHECK_CLOSE(first[i], a[i], 0);
    CHECK_CLOSE(second[i], a[i], 0);
    CHECK_CLOSE(only[i], a[i], 0);
  }
  return 0;
}
