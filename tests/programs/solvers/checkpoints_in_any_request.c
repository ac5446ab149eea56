// Split, nested and vector requests have checkpoints too.
// flags: -fsanitize=address
#include "check.h"
#include <enzyme/enzyme.h>
#include <math.h>
#include <string.h>

enum { N = 5 };
static volatile int steps = 14;

static double simulate(const double *rates) {
  double *u = calloc(N, sizeof *u), sum = 0;
  for (int t = 0; t < steps; t++) {
    __enzyme_checkpoint(3);
    double *next = malloc(N * sizeof *next);
    for (int i = 0; i < N; i++)
      next[i] = 0.8 * u[i] + 0.3 * sin(rates[i] + u[(i + 1) % N] * rates[0]);
    free(u);
    u = next;
    sum = 0.9 * sum + u[0] * u[3];
  }
  free(u);
  return sum;
}

static double slope(const double *rates) {
  double gradient[N] = {0};
  __enzyme_autodiff(simulate, rates, gradient);
  return gradient[1];
}
static double slope_again(const double *rates) {
  double gradient[N] = {0};
  __enzyme_autodiff(simulate, rates, gradient);
  return gradient[1];
}
static double slope_forwards(const double *rates) { return __enzyme_fwddiff(simulate, rates, (double[N]){0, 1}); }

int main(void) {
  double x[N] = {0.4, -0.7, 1.1, 0.2, 0.9}, changed[N], gradient[N] = {0}, wide[2][N] = {{0}};
  memcpy(changed, x, sizeof x);
  void *tape = __enzyme_augmentfwd(simulate, changed, gradient);
  memset(changed, 0, sizeof changed);
  __enzyme_reverse(simulate, enzyme_nofree, changed, gradient, 1.0, tape);
  __enzyme_reverse(simulate, changed, gradient, 1.0, tape);
  __enzyme_autodiff(simulate, enzyme_width, 2, x, wide[0], wide[1]);
  for (int i = 0; i < N; i++) {
    CHECK(changed[i] == 0);
    CHECK_CLOSE(gradient[i], 2 * CENTRAL_DIFFERENCE(simulate(x), x[i]), 1e-7);
    CHECK_CLOSE(wide[1][i], gradient[i] / 2, 1e-12);
  }

  double over_reverse[N] = {0}, over_forward[N] = {0};
  __enzyme_autodiff(slope_again, x, over_reverse);
  __enzyme_autodiff(slope_forwards, x, over_forward);
  for (int i = 0; i < N; i++) {
    double unit[N] = {0};
    unit[i] = 1;
    const double want = CENTRAL_DIFFERENCE(slope(x), x[i]);
    CHECK_CLOSE(__enzyme_fwddiff(slope, x, unit), want, 1e-6);
    CHECK_CLOSE(over_reverse[i], want, 1e-6);
    CHECK_CLOSE(over_forward[i], want, 1e-6);
  }
}
