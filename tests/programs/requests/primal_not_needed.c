// With enzyme_dupnoneed, a primal that feeds no derivative is never touched, so it may be null or invalid.
#include <math.h>
#include <string.h>
#include "check.h"

extern int enzyme_dupnoneed;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);

static void squares(const double *x, double *y, int n) {
  for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
}

static void accumulated(const double *x, double *y, int n) {
  memset(y, 0, n * sizeof *y);
  for (int i = 0; i < n; i++) y[i] += x[i] * x[i], y[i] *= 0.5, y[i] += 0.5 * x[i] * x[i];
}

static void copied_out(const double *x, double *y, int n) {
  double local[4];
  squares(x, local, n);
  memcpy(y, local, n * sizeof *y);
}

static void by_halves(const double *x, double *y, int n) {
  if (n == 1) *y = *x * *x;
  else by_halves(x, y, n / 2), by_halves(x + n / 2, y + n / 2, n - n / 2);
}

static void read_back(const double *x, double *y, int n) {
  for (int i = 0; i < n; i++) y[i] = x[i];
  for (int i = 0; i < n; i++) y[i] *= y[i];
}

static volatile int four = 4;

#define CHECK_SQUARES(f, primal) do {                                      \
    double x[4] = {1, 2, 3, 4}, dx[4] = {0}, dy[4] = {1, 1, 1, 1};         \
    __enzyme_autodiff((void *)f, x, dx, enzyme_dupnoneed, primal, dy, four); \
    for (int i = 0; i < 4; i++) CHECK(dx[i] == 2 * x[i] && dy[i] == 0);    \
    __enzyme_fwddiff((void *)f, x, dx, enzyme_dupnoneed, primal, dy, four); \
    for (int i = 0; i < 4; i++) CHECK(dy[i] == 4 * x[i] * x[i]);           \
  } while (0)

int main(void) {
  double needed[4];
  CHECK_SQUARES(squares, (double *)0);
  CHECK_SQUARES(squares, (double *)1);
  CHECK_SQUARES(accumulated, (double *)0);
  CHECK_SQUARES(copied_out, (double *)1);
  CHECK_SQUARES(by_halves, (double *)0);
  CHECK_SQUARES(read_back, needed);
  return 0;
}
