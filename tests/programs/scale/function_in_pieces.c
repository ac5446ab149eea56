// A function so long that it and its derivative are cut into pieces: with branches, short loops, and values that live
// from its start to its end, all within a loop.
// flags: -g
// levels: -O2
// shadows: auto
#include <math.h>
#include "check.h"

double __enzyme_autodiff(void *, ...);

#define STEP(n)                                                                                                        \
  a = 0.9 * a + 0.1 * sin(b) * first + 1e-4 * n * x[n % 4];                                                            \
  if (n % 7 == 0 && a > b)                                                                                             \
    b = b * 0.5 + cos(a);                                                                                              \
  for (int i = 0; n % 50 == 0 && i < count; i++)                                                                       \
    work[i] = 0.5 * work[i] + a * b;                                                                                   \
  b = 0.8 * b + 0.1 * a * work[n % 3];
#define TEN(M, n) M(n##0) M(n##1) M(n##2) M(n##3) M(n##4) M(n##5) M(n##6) M(n##7) M(n##8) M(n##9)
#define STEPS(n)                                                                                                       \
  STEP(n##0) STEP(n##1) STEP(n##2) STEP(n##3) STEP(n##4) STEP(n##5) STEP(n##6) STEP(n##7) STEP(n##8) STEP(n##9)

double wander(const double *x, int count) {
  double a = x[0], b = x[1], work[3] = {x[2], 0.2, x[3]};
  const double first = x[2] * x[3];
  for (int round = 0; round < count; round++) {
    TEN(STEPS, 1) TEN(STEPS, 2) TEN(STEPS, 3) TEN(STEPS, 4) TEN(STEPS, 5) TEN(STEPS, 6)
  }
  return a * b + first;
}

int main(void) {
  double x[4] = {0.3, -0.4, 0.8, 0.6}, gradient[4] = {0};
  __enzyme_autodiff((void *)wander, x, gradient, 3);
  for (int i = 0; i < 4; i++)
    CHECK_CLOSE(gradient[i], CENTRAL_DIFFERENCE(wander(x, 3), x[i]), 1e-6);
}
