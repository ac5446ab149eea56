// An outer request with several directions keeps them apart on the inner request's tape, and an outer request in reverse
// mode does not recycle a block that the inner one still reads.
#include "check.h"
#include <enzyme/enzyme.h>
#include <math.h>

enum { N = 5 };
static volatile int steps = 3;

static double simulate(const double *rates) {
  double *u = calloc(N, sizeof *u), sum = 0;
  for (int t = 0; t < steps; t++) {
    double *next = malloc(N * sizeof *next);
    for (int i = 0; i < N; i++)
      next[i] = 0.8 * u[i] + 0.3 * sin(rates[i] + u[(i + 1) % N] * rates[0]);
    free(u);
    u = next;
    sum = sin(sum) + u[0] * u[3];
  }
  free(u);
  return sum;
}

static void slopes(const double *rates, double *gradient) { __enzyme_autodiff(simulate, rates, gradient); }
static double slope(const double *rates, int index) {
  double gradient[N] = {0};
  slopes(rates, gradient);
  return gradient[index];
}

int main(void) {
  double x[N] = {0.4, -0.7, 1.1, 0.2, 0.9}, unused[2][N] = {{0}}, columns[2][N] = {{0}}, rows[2][N] = {{0}};
  __enzyme_fwddiff(slopes, enzyme_width, 2, x, (double[N]){1}, (double[N]){0, 1}, unused[0], columns[0], columns[1]);
  __enzyme_autodiff(slopes, enzyme_width, 2, x, rows[0], rows[1], unused[1], (double[N]){1}, (double[N]){0, 1});
  double row[N] = {0};
  __enzyme_autodiff(slope, x, row, 1);
  for (int i = 0; i < N; i++)
    for (int lane = 0; lane < 2; lane++) {
      const double want = CENTRAL_DIFFERENCE(slope(x, i), x[lane]);
      CHECK_CLOSE(columns[lane][i], want, 1e-7);
      CHECK_CLOSE(rows[lane][i], want, 1e-7);
      CHECK_CLOSE(row[i], columns[1][i], 1e-10);
    }
}
